// SPDX-License-Identifier: GPL-2.0-only
#include "views/export/export.hpp"

#include "base/text.hpp"
#include "views/export/address_space.hpp"

#include <pprof.pb.h>
#include <zlib.h>

#include <map>
#include <unordered_map>

namespace cctrace {
namespace {

/// Compresses into an OutputFile that it borrows.
class GzipStream {
public:
    explicit GzipStream(OutputFile& output) : output_(output)
    {
        constexpr int gzip_window_bits = MAX_WBITS + 16;
        if (deflateInit2(&stream_, Z_DEFAULT_COMPRESSION, Z_DEFLATED, gzip_window_bits,
                         MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
            throw std::bad_alloc();
    }
    GzipStream(const GzipStream&) = delete;
    GzipStream& operator=(const GzipStream&) = delete;
    ~GzipStream() { deflateEnd(&stream_); }

    void write(std::string bytes, int flush = Z_NO_FLUSH)
    {
        stream_.next_in = reinterpret_cast<Bytef*>(bytes.data());
        stream_.avail_in = bytes.size();
        do {
            stream_.next_out = reinterpret_cast<Bytef*>(block_.data());
            stream_.avail_out = block_.size();
            deflate(&stream_, flush);
            output_.write({block_.data(), block_.size() - stream_.avail_out});
        } while (stream_.avail_out == 0);
    }

private:
    OutputFile& output_;
    z_stream stream_{};
    std::array<char, 16 << 10> block_{};
};

std::string_view state_of(Activity activity)
{
    constexpr std::array names{"running", "runnable", "sleeping", "uninterruptible"};
    return names.at(static_cast<std::size_t>(activity));
}

/// Messages that follow each other read as one, so the samples need not all be in memory.
class PprofWriter {
public:
    PprofWriter(const Export& profile, OutputFile& output)
        : profile_(profile), space_(profile.recording()), gzip_(output)
    {
        text("");
    }

    void write()
    {
        add_description();
        add_mappings();
        for (const Profile::Entry& entry : profile_.entries()) {
            add_sample(entry);
            gzip_.write(message_.SerializeAsString());
            message_.Clear();
        }
        gzip_.write(message_.SerializeAsString(), Z_FINISH);
    }

private:
    std::int64_t text(std::string_view escaped)
    {
        const auto [entry, added] = texts_.try_emplace(std::string(escaped), texts_.size());
        if (added)
            message_.add_texts(entry->first);
        return entry->second;
    }

    [[nodiscard]] bool has_weights() const
    {
        return profile_.measure().source != Measure::Source::samples;
    }

    void add_column(std::string_view name, std::string_view unit)
    {
        pprof::Column& column = *message_.add_columns();
        column.set_name_text(text(name));
        column.set_unit_text(text(unit));
    }

    void add_description()
    {
        // pprof shows the last column.
        add_column("samples", "count");
        if (has_weights())
            add_column(profile_.measure().is_time() ? "time" : profile_.measure().unit,
                       profile_.unit());

        const Recording& recording = profile_.recording();
        const Progress& progress = recording.progress();
        message_.set_unix_time_ns(std::int64_t(recording.header().unix_time * 1'000'000'000));
        message_.set_duration_ns(std::int64_t(progress.end - progress.begin));
        message_.add_comments_text(text(profile_.measure().name));
        message_.add_comments_text(text(escape(recording.header().command_line)));
    }

    /// Null for a frame that is not code.
    [[nodiscard]] const Location* location_of(const Frame& frame) const
    {
        return frame.location == Frame::nowhere ? nullptr
                                                : &profile_.recording().locations()[frame.location];
    }

    std::uint64_t mapping_id(const Frame& frame)
    {
        const Location* const location = location_of(frame);
        if (location == nullptr)
            return 0;
        const AddressSpace::Mapping* const place = space_.mapping_of(*location);
        const auto [entry, added] =
            mappings_.try_emplace({location->file, place}, mappings_.size() + 1);
        if (added) {
            const File& file = profile_.recording().files()[location->file];
            pprof::Mapping& mapping = *message_.add_mappings();
            mapping.set_id(entry->second);
            mapping.set_path_text(text(escape(file.path)));
            mapping.set_build_id_text(text(escape(file.build_id)));
            mapping.set_has_functions(true);
            if (place != nullptr) {
                mapping.set_start(place->start);
                mapping.set_end(place->start + place->size);
                mapping.set_file_offset(place->offset);
            }
        }
        return entry->second;
    }

    /// pprof takes the first for the program, and the tree's first frames are the outermost.
    void add_mappings()
    {
        for (const Frame& frame : profile_.tree().frames())
            mapping_id(frame);
    }

    std::uint64_t function_id(const Frame& frame)
    {
        const std::pair key(text(profile_.name_of(frame)),
                            text(profile_.tree().text(frame.source_file)));
        const auto [entry, added] = functions_.try_emplace(key, functions_.size() + 1);
        if (added) {
            pprof::Function& function = *message_.add_functions();
            function.set_id(entry->second);
            function.set_name_text(key.first);
            function.set_source_file_text(key.second);
        }
        return entry->second;
    }

    /// A location holds inlined frames, innermost first, and then the frame that they are in.
    std::uint64_t location_id(const std::vector<FrameId>& ids)
    {
        const auto [entry, added] = locations_.try_emplace(ids, locations_.size() + 1);
        if (added) {
            const std::span<const Frame> frames = profile_.tree().frames();
            pprof::Location& location = *message_.add_locations();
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

    void add_sample(const Profile::Entry& entry)
    {
        pprof::Sample& sample = *message_.add_samples();
        const std::span<const Node> nodes = profile_.tree().nodes();
        std::vector<FrameId> frames;
        for (NodeId node = entry.node; node != root_node; node = nodes[node].parent) {
            frames.push_back(nodes[node].frame);
            if (profile_.tree().frame_of(node).kind != FrameKind::inlined) {
                sample.add_location_ids(location_id(frames));
                frames.clear();
            }
        }
        sample.add_values(std::int64_t(entry.amount.samples));
        if (has_weights())
            sample.add_values(std::int64_t(entry.amount.weight));

        const auto add_label = [&](std::string_view key, std::string_view value) {
            pprof::Label& label = *sample.add_labels();
            label.set_key_text(text(key));
            label.set_value_text(text(escape(value)));
        };
        const Thread& thread = profile_.recording().threads()[entry.thread];
        add_label("event", profile_.recording().events()[entry.event].name);
        add_label("comm", thread.comm);
        add_label("pid", std::to_string(thread.pid));
        add_label("tid", std::to_string(thread.tid));
        add_label("state", state_of(entry.activity));
    }

    const Export& profile_;
    AddressSpace space_;
    GzipStream gzip_;
    pprof::Profile message_;
    std::unordered_map<std::string, std::int64_t> texts_;
    std::map<std::pair<FileId, const AddressSpace::Mapping*>, std::uint64_t> mappings_;
    std::map<std::vector<FrameId>, std::uint64_t> locations_;
    std::map<std::pair<std::int64_t, std::int64_t>, std::uint64_t> functions_;
};

} // namespace

void write_pprof(const Export& profile, OutputFile& output)
{
    PprofWriter(profile, output).write();
}

} // namespace cctrace
