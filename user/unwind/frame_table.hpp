// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "unwind/code_window.hpp"
#include "unwind/dwarf_program.hpp"
#include "unwind/elf_image.hpp"

namespace cctrace::unwind {

/// The FDEs of one .eh_frame or .debug_frame, in the order of their code. With .eh_frame_hdr they
/// are read as needed from the image, which must outlive the table; otherwise they are all held.
class FrameTable {
public:
    /// Both give an empty table if the file has none, or a broken one.
    static FrameTable from_eh_frame(ElfImage& image);
    static FrameTable from_debug_frame(ElfImage& image);

    [[nodiscard]] bool empty() const { return count_ == 0; }

    /// Fills the gaps of `code`.
    void fill(CodeWindow& code);

    /// From the start of the last FDE at or before `address` to the start of the next one.
    Range starts_around(std::uint64_t address);

private:
    /// Entries are found by address; those of .debug_frame count from zero.
    struct IndexEntry {
        std::uint64_t code_start;
        std::uint64_t address;
    };
    struct Entry;
    struct Fde;

    void use_header();
    void hold(Bytes bytes, std::uint64_t address);
    void search_segments();

    IndexEntry index_entry(std::uint64_t index);
    std::uint64_t count_up_to(std::uint64_t address);
    Bytes read(std::uint64_t address, std::uint64_t size);
    Entry read_entry(std::uint64_t address);
    Fde parse_fde(const Entry& entry);
    const Cie& cie_at(std::uint64_t address);
    void spend(std::uint64_t work);

    bool is_eh_frame_ = false;
    std::uint64_t count_ = 0;
    std::unordered_map<std::uint64_t, Cie> cies_;
    /// What the present call may still read and fill, in bytes.
    std::uint64_t budget_ = 0;

    ElfImage* image_ = nullptr;
    std::uint64_t header_address_ = 0;
    std::uint64_t header_table_ = 0;

    Bytes held_;
    std::uint64_t held_address_ = 0;
    std::vector<IndexEntry> held_index_;
};

} // namespace cctrace::unwind
