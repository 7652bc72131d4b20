// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/elf_identity.hpp"

#include "binary/bytes.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <climits>
#include <sstream>

namespace cctrace {
namespace {

constexpr std::size_t most_segments = 64;
constexpr std::uint64_t largest_checksummed_file = std::uint64_t{4} << 30;

std::uint32_t crc_of(const ElfFile& file)
{
    constexpr std::size_t step = 1 << 18;
    uLong crc = 0;
    for (std::uint64_t offset = 0; offset < file.stamp().size; offset += step) {
        const std::string bytes = read_at(file.fd(), offset, step);
        crc = crc32_z(crc, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
    }
    return static_cast<std::uint32_t>(crc);
}

bool is_file_name(std::string_view name)
{
    return name.size() <= NAME_MAX && name.find('/') == name.npos;
}

} // namespace

ElfIdentity ElfIdentity::of(const ElfFile& binary)
{
    ElfIdentity identity;
    identity.build_id = binary.build_id();
    identity.stamp = binary.stamp();

    const std::string_view link = bytes_of(binary.data(binary.section(".gnu_debuglink")));
    if (const std::string_view name = string_at(link, 0); is_file_name(name)) {
        identity.debug_link = name;
        identity.debug_crc = value_at<std::uint32_t>(link, (name.size() + 4) & ~std::size_t{3});
    }

    for (const bool executable : {true, false}) {
        for (const GElf_Phdr& load : binary.loads()) {
            if (((load.p_flags & PF_X) != 0) == executable)
                identity.segments.push_back({load.p_offset, load.p_vaddr, load.p_filesz});
        }
    }
    return identity;
}

// "1 SIZE MTIME CRC COUNT [OFFSET ADDRESS SIZE]... /LINK", in hexadecimal. Recordings keep it,
// so a change needs a new first number, and this form must still be read.
std::string ElfIdentity::layout() const
{
    std::string text = fmt::format("1 {:x} {:x} {:x} {:x}", stamp.size, stamp.modified, debug_crc,
                                   segments.size());
    for (const Segment& segment : segments)
        text += fmt::format(" {:x} {:x} {:x}", segment.offset, segment.address, segment.size);
    return text + " /" + debug_link;
}

ElfIdentity ElfIdentity::parse(std::string build_id, std::string_view layout)
{
    // Both end up in paths.
    const std::size_t slash = layout.find('/');
    if (slash == layout.npos || !is_file_name(layout.substr(slash + 1)) ||
        build_id.find_first_not_of("0123456789abcdef") != build_id.npos)
        return {};

    ElfIdentity identity;
    identity.build_id = std::move(build_id);
    identity.debug_link = layout.substr(slash + 1);
    std::istringstream numbers{std::string(layout.substr(0, slash))};
    unsigned version = 0;
    std::size_t count = 0;
    numbers >> std::hex >> version >> identity.stamp.size >> identity.stamp.modified >>
        identity.debug_crc >> count;
    identity.segments.resize(std::min(count, most_segments));
    for (Segment& segment : identity.segments)
        numbers >> segment.offset >> segment.address >> segment.size;
    return numbers && version == 1 ? identity : ElfIdentity{};
}

std::optional<std::uint64_t> ElfIdentity::address_of(std::uint64_t offset) const
{
    for (const Segment& segment : segments) {
        if (offset - segment.offset < segment.size)
            return offset - segment.offset + segment.address;
    }
    return std::nullopt;
}

std::optional<std::uint64_t> ElfIdentity::offset_of(std::uint64_t address) const
{
    for (const Segment& segment : segments) {
        if (address - segment.address < segment.size)
            return address - segment.address + segment.offset;
    }
    return std::nullopt;
}

bool ElfIdentity::is_binary(const ElfFile& file) const
{
    return file.has_code() && file.build_id() == build_id &&
           (!build_id.empty() || file.stamp() == stamp);
}

bool ElfIdentity::is_debug_file(const ElfFile& file) const
{
    // Build ids decide where both have one: that is quicker, and survives recompression.
    if (const std::string id = file.build_id(); !id.empty() && !build_id.empty())
        return id == build_id;
    return !debug_link.empty() && file.stamp().size <= largest_checksummed_file &&
           crc_of(file) == debug_crc;
}

} // namespace cctrace
