// SPDX-License-Identifier: GPL-2.0-only
#include "views/export/pprof_encoder.hpp"

#include "base/text.hpp"

namespace cctrace {

PprofEncoder::PprofEncoder(const Recording& recording, const CallTree& tree,
                           const AddressSpace& space)
    : recording_(recording), tree_(tree), space_(space)
{
    text("");
}

std::int64_t PprofEncoder::text(std::string_view escaped)
{
    const auto [entry, added] = texts_.try_emplace(std::string(escaped), texts_.size());
    if (added)
        message.add_texts(entry->first);
    return entry->second;
}

void PprofEncoder::add_column(std::string_view name, std::string_view unit)
{
    pprof::Column& column = *message.add_columns();
    column.set_name_text(text(name));
    column.set_unit_text(text(unit));
}

const Location* PprofEncoder::location_of(const Frame& frame) const
{
    return frame.location == Frame::nowhere ? nullptr : &recording_.locations()[frame.location];
}

/// Frames without an address share an empty mapping.
std::uint64_t PprofEncoder::mapping_id(const Frame& frame)
{
    const Location* const location = location_of(frame);
    const AddressSpace::Mapping* const place =
        location != nullptr ? space_.mapping_of(*location) : nullptr;
    const auto [entry, added] = mappings_.try_emplace(
        {location != nullptr ? location->file : ~FileId{0}, place}, mappings_.size() + 1);
    if (!added)
        return entry->second;

    pprof::Mapping& mapping = *message.add_mappings();
    mapping.set_id(entry->second);
    mapping.set_has_functions(true);
    if (location != nullptr) {
        const File& file = recording_.files()[location->file];
        mapping.set_path_text(text(escape(file.path)));
        mapping.set_build_id_text(text(escape(file.build_id)));
    }
    if (place != nullptr) {
        mapping.set_start(place->start);
        mapping.set_end(place->start + place->size);
        mapping.set_file_offset(place->offset);
    }
    return entry->second;
}

std::uint64_t PprofEncoder::function_id(const Frame& frame)
{
    const std::pair key(text(tree_.name_of(frame)), text(tree_.text(frame.source_file)));
    const auto [entry, added] = functions_.try_emplace(key, functions_.size() + 1);
    if (added) {
        pprof::Function& function = *message.add_functions();
        function.set_id(entry->second);
        function.set_name_text(key.first);
        function.set_source_file_text(key.second);
    }
    return entry->second;
}

/// A location holds inlined frames, innermost first, and then the frame that they are in.
std::uint64_t PprofEncoder::location_id(const std::vector<FrameId>& ids)
{
    const auto [entry, added] = locations_.try_emplace(ids, locations_.size() + 1);
    if (added) {
        const std::span<const Frame> frames = tree_.frames();
        pprof::Location& location = *message.add_locations();
        location.set_id(entry->second);
        location.set_mapping_id(mapping_id(frames[ids.back()]));
        if (const Location* const code = location_of(frames[ids.back()]))
            location.set_address(space_.address_of(*code));
        for (const FrameId id : ids) {
            pprof::Line& line = *location.add_lines();
            line.set_function_id(function_id(frames[id]));
            line.set_number(frames[id].line);
        }
    }
    return entry->second;
}

pprof::Sample& PprofEncoder::add_sample(NodeId stack)
{
    pprof::Sample& sample = *message.add_samples();
    std::vector<FrameId> frames;
    for (NodeId node = stack; node != root_node; node = tree_.nodes()[node].parent) {
        frames.push_back(tree_.nodes()[node].frame);
        if (tree_.frame_of(node).kind != FrameKind::inlined) {
            sample.add_location_ids(location_id(frames));
            frames.clear();
        }
    }
    return sample;
}

} // namespace cctrace
