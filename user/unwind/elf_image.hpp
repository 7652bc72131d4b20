// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "unwind/file_bytes.hpp"

#include <elf.h>

#include <optional>

namespace cctrace::unwind {

/// The headers of an x86-64 ELF file, and its contents by link-time address. Any other file looks
/// like one without segments or sections. Reads of contents throw BadData.
class ElfImage {
public:
    explicit ElfImage(UniqueFd file);

    FileBytes& file() { return file_; }
    [[nodiscard]] std::uint64_t entry() const { return header_.e_entry; }
    /// Whether it is made to be run. The loader counts as a library.
    [[nodiscard]] bool is_program() const;

    /// The loadable segments, cut to what the file holds.
    [[nodiscard]] const std::vector<Elf64_Phdr>& loads() const { return loads_; }
    [[nodiscard]] const Elf64_Phdr* segment(std::uint32_t type) const;
    [[nodiscard]] const Elf64_Phdr* load_at(std::uint64_t address) const;
    [[nodiscard]] std::uint64_t offset_of(std::uint64_t address) const;

    template <typename T>
    T read_at(std::uint64_t address)
    {
        return file_.read<T>(offset_of(address));
    }
    /// The bytes of a range that lies in one segment.
    Bytes bytes_of(Range addresses);

    [[nodiscard]] bool has_sections() const { return !sections_.empty(); }
    /// A section with contents, or null.
    [[nodiscard]] const Elf64_Shdr* section(std::string_view name) const;
    /// The contents of a section, decompressed; empty if there is none.
    Bytes section_bytes(std::string_view name);

    [[nodiscard]] std::optional<std::uint64_t> dynamic(std::int64_t tag) const;
    /// Whether the dynamic symbol table defines `name`.
    bool exports(std::string_view name);
    /// The pointer at `address`, as the loader leaves it when the file is not moved.
    std::uint64_t pointer_at(std::uint64_t address);

private:
    void read_segments();
    void read_sections();

    FileBytes file_;
    Elf64_Ehdr header_{};
    std::vector<Elf64_Phdr> segments_;
    std::vector<Elf64_Phdr> loads_;
    std::vector<Elf64_Shdr> sections_;
    std::vector<char> section_names_;
    std::vector<Elf64_Dyn> dynamic_;
};

inline Range addresses_of(const Elf64_Phdr& segment)
{
    return {segment.p_vaddr, segment.p_vaddr + segment.p_filesz};
}

/// The first index below `count` for which `before` is false. It is true for a prefix of them.
template <typename Predicate>
std::uint64_t first_not(std::uint64_t count, Predicate before)
{
    std::uint64_t low = 0;
    while (low < count) {
        const auto middle = low + (count - low) / 2;
        if (before(middle))
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

} // namespace cctrace::unwind
