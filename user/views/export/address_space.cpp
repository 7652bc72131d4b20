// SPDX-License-Identifier: GPL-2.0-only
#include "views/export/address_space.hpp"

#include "symbols/elf_identity.hpp"

namespace cctrace {
namespace {

constexpr std::uint64_t page = 4096;
/// Linux maps nothing lower, so a file that asks for less is made to be moved.
constexpr std::uint64_t lowest_fixed_address = 0x10000;
constexpr std::uint64_t first_place = 0x5000'0000'0000;
constexpr std::uint64_t room_for_a_file = std::uint64_t{1} << 32;

AddressSpace::Mapping pages_of(const ElfIdentity::Segment& segment)
{
    const std::uint64_t slack = segment.offset % page;
    return {segment.address - slack, (slack + segment.size + page - 1) / page * page,
            segment.offset - slack};
}

} // namespace

AddressSpace::AddressSpace(const Recording& recording)
{
    std::vector<Range> used(recording.files().size(), {UINT64_MAX, 0});
    for (const Location& location : recording.locations()) {
        Range& range = used[location.file];
        range = {std::min(range.start, location.inside()),
                 std::max(range.end, location.inside() + 1)};
    }

    for (const File& file : recording.files()) {
        const Range range = used[mappings_.size()];
        std::vector<Mapping>& mappings = mappings_.emplace_back();
        by_offset_.push_back(is_elf(file.kind));
        if (file.kind == FileKind::python || range.start >= range.end)
            continue;
        if (!is_elf(file.kind)) {
            mappings.push_back({range.start, range.end - range.start, 0});
            continue;
        }
        std::ranges::transform(ElfIdentity::parse(file.build_id, file.layout).segments,
                               std::back_inserter(mappings), pages_of);
        if (mappings.empty())
            mappings.push_back(pages_of({.size = range.end}));
        std::ranges::sort(mappings, {}, &Mapping::start);
        if (mappings.front().start < lowest_fixed_address) {
            for (Mapping& mapping : mappings)
                mapping.start += first_place + mappings_.size() * room_for_a_file;
        }
    }
    for (const Location& location : recording.locations()) {
        for (Mapping& mapping : mappings_[location.file])
            mapping.has_frames |= &mapping == mapping_of(location);
    }
}

bool AddressSpace::is_fixed(FileId file) const
{
    return !mappings_[file].empty() && mappings_[file].front().start < first_place;
}

const AddressSpace::Mapping* AddressSpace::mapping_of(const Location& location) const
{
    for (const Mapping& mapping : mappings_[location.file]) {
        if (!by_offset_[location.file] || location.inside() - mapping.offset < mapping.size)
            return &mapping;
    }
    return nullptr;
}

std::uint64_t AddressSpace::address_of(const Location& location) const
{
    const Mapping* const mapping = mapping_of(location);
    if (mapping == nullptr)
        return 0;
    return location.inside() + (by_offset_[location.file] ? mapping->start - mapping->offset : 0);
}

} // namespace cctrace
