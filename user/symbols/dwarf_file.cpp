// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/dwarf_file.hpp"

#include "binary/bytes.hpp"

#include <algorithm>
#include <array>
#include <set>

namespace cctrace {
namespace {

constexpr std::uint64_t most_dwarf = std::uint64_t{4} << 30;

bool is_needed(std::string_view name)
{
    constexpr std::array<std::string_view, 9> needed{
        "info", "abbrev", "line", "line_str", "str", "str_offsets", "addr", "ranges", "rnglists"};
    for (const std::string_view prefix : {".debug_", ".zdebug_"}) {
        if (name.starts_with(prefix))
            return std::ranges::count(needed, name.substr(prefix.size())) != 0;
    }
    return false;
}

std::uint64_t inflated_size(const ElfFile& file, const ElfFile::Section& section)
{
    const std::string start = read_at(file.fd(), section.sh_offset, sizeof(Elf64_Chdr));
    std::uint64_t size = 0;
    if ((section.sh_flags & SHF_COMPRESSED) != 0)
        size = gelf_getclass(file.handle()) == ELFCLASS64 ? value_at<Elf64_Chdr>(start, 0).ch_size
                                                          : value_at<Elf32_Chdr>(start, 0).ch_size;
    else if (section.name.starts_with(".z"))
        size = __builtin_bswap64(value_at<std::uint64_t>(start, 4));
    return std::max(size, section.sh_size);
}

/// libdw reads and inflates every section that it knows, and follows .gnu_debugaltlink to any
/// path, even a FIFO's. It passes over sections without contents, so the others become such.
Dwarf* begin_dwarf(const ElfFile& file)
{
    std::uint64_t budget = most_dwarf;
    std::set<std::string_view> seen;
    for (const ElfFile::Section& section : file.sections()) {
        if (is_needed(section.name) && seen.insert(section.name).second) {
            const std::uint64_t size = inflated_size(file, section);
            if (size > budget)
                return nullptr;
            budget -= size;
        } else if (section.name.find("debug") != section.name.npos) {
            GElf_Shdr header = section;
            header.sh_type = SHT_NOBITS;
            gelf_update_shdr(section.handle, &header);
        }
    }
    Dwarf* dwarf = dwarf_begin_elf(file.handle(), DWARF_C_READ, nullptr);

    // libdw trusts the last string of a table to be terminated.
    for (const ElfFile::Section& section : file.sections()) {
        if (dwarf == nullptr || !is_needed(section.name) || !section.name.ends_with("str"))
            continue;
        if (Elf_Data* data = file.data(&section); !bytes_of(data).empty())
            static_cast<char*>(data->d_buf)[data->d_size - 1] = '\0';
    }
    return dwarf;
}

} // namespace

DwarfFile::DwarfFile(const ElfFile& file, std::unique_ptr<ElfFile> shared)
    : shared_file_(std::move(shared)), shared_(shared_file_ ? begin_dwarf(*shared_file_) : nullptr),
      dwarf_(begin_dwarf(file))
{
    if (dwarf_ && shared_)
        dwarf_setalt(dwarf_.get(), shared_.get());
}

} // namespace cctrace
