// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/file.hpp"
#include "binary/file_bytes.hpp"
#include "binary/range.hpp"

#include <gelf.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cctrace {

/// An untrusted ELF file. libelf reads it and never maps it, so that truncation cannot raise
/// SIGBUS. The data that it hands out lasts as long as it does. For one thread at a time.
class ElfFile {
public:
    struct Section : GElf_Shdr {
        std::string_view name;
        Elf_Scn* handle;
    };

    /// No table larger than this is read.
    static constexpr std::uint64_t largest_table = std::uint64_t{1} << 29;

    /// Null unless the file is ELF.
    static std::unique_ptr<ElfFile> open(UniqueFd fd);

    [[nodiscard]] Elf* handle() const { return elf_.get(); }
    [[nodiscard]] int fd() const { return fd_.get(); }
    [[nodiscard]] const FileStamp& stamp() const { return stamp_; }
    [[nodiscard]] bool changed() const { return FileStamp::of(fd()) != stamp_; }

    [[nodiscard]] const GElf_Ehdr& header() const { return header_; }
    /// The loadable segments, as their headers describe them.
    [[nodiscard]] const std::vector<GElf_Phdr>& loads() const { return loads_; }
    [[nodiscard]] const GElf_Phdr* segment(std::uint32_t type) const;
    /// Whether an address is in an executable segment.
    [[nodiscard]] bool is_code(std::uint64_t address) const;

    /// By index.
    [[nodiscard]] const std::vector<Section>& sections() const { return sections_; }
    /// Null unless there is one, with contents.
    [[nodiscard]] const Section* section(std::string_view name) const;
    [[nodiscard]] const Section* section_of_type(std::uint32_t type) const;

    /// Null if it cannot be read.
    [[nodiscard]] Elf_Data* data(const Section* section) const;
    [[nodiscard]] Elf_Data* data_at(std::uint64_t address, std::uint64_t size, Elf_Type type) const;

    /// A copy of up to `size` bytes at a virtual address.
    [[nodiscard]] std::string read(std::uint64_t address, std::size_t size) const;

    // Unlike data(), these five keep nothing but a small cache. They throw BadData.
    template <typename T>
    [[nodiscard]] T value_at(std::uint64_t address) const
    {
        return bytes_.read<T>(offset_of(address));
    }
    /// All of a range that lies in one segment.
    [[nodiscard]] Bytes copy(Range addresses) const;
    /// As much of it as the file has.
    [[nodiscard]] Bytes copy_some(std::uint64_t address, std::uint64_t size) const;
    /// The contents of a section, decompressed; empty if there is none.
    [[nodiscard]] Bytes copy_section(std::string_view name) const;
    /// The pointer at `address`, as the loader leaves it when the file is not moved.
    [[nodiscard]] std::uint64_t pointer_at(std::uint64_t address) const;

    void drop_cache() const { bytes_.drop_cache(); }

    /// The value of a tag in the dynamic segment, or zero.
    [[nodiscard]] std::uint64_t dynamic(std::int64_t tag) const;

    /// In hexadecimal, or empty.
    [[nodiscard]] std::string build_id() const;
    [[nodiscard]] bool has_dwarf() const;
    /// Whether the code is there; a debug file has only its description.
    [[nodiscard]] bool has_code() const;

private:
    struct Closer {
        void operator()(Elf* elf) const { elf_end(elf); }
    };

    explicit ElfFile(UniqueFd fd);
    void read_headers();
    [[nodiscard]] std::optional<std::uint64_t> find_offset(std::uint64_t address) const;
    [[nodiscard]] std::uint64_t offset_of(std::uint64_t address) const;
    [[nodiscard]] Elf_Data* chunk(std::uint64_t offset, std::uint64_t size, Elf_Type type) const;

    UniqueFd fd_;
    FileStamp stamp_;
    std::unique_ptr<Elf, Closer> elf_;
    mutable FileBytes bytes_;
    GElf_Ehdr header_{};
    std::vector<GElf_Phdr> segments_;
    std::vector<GElf_Phdr> loads_;
    std::vector<Section> sections_;
    mutable Elf_Data* dynamic_ = nullptr;
};

/// Empty for null.
std::string_view bytes_of(const Elf_Data* data);

std::string to_hex(std::string_view bytes);

} // namespace cctrace
