// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "binary/elf_file.hpp"

#include <unordered_map>

namespace cctrace {

/// Reads a pointer in one of .eh_frame's encodings. `base` is the address of the cursor's data.
std::uint64_t read_encoded(ByteCursor& cursor, std::uint8_t encoding, std::uint64_t base);

/// What the FDEs of one CIE have in common.
struct Cie {
    std::uint64_t address = 0;
    std::uint64_t code_factor = 1;
    std::uint64_t data_factor = 1;
    std::uint64_t return_column = 0;
    std::uint8_t pointer_encoding = 0;
    bool has_augmentation_data = false;
    bool signal_frame = false;
    Bytes program;
};

/// One function's entry. Its CIE lasts until the table reads another FDE.
struct Fde {
    const Cie& cie;
    Range code;
    Range program; ///< for FdeTable::read()
};

/// The FDEs of one .eh_frame or .debug_frame, in the order of their code. With .eh_frame_hdr they
/// are read as needed from the file, which must outlive the table; otherwise they are all held.
class FdeTable {
public:
    /// Both give an empty table if the file has none, or a broken one.
    static FdeTable from_eh_frame(const ElfFile& file);
    static FdeTable from_debug_frame(const ElfFile& file);

    [[nodiscard]] const char* section_name() const
    {
        return is_eh_frame_ ? ".eh_frame" : ".debug_frame";
    }
    [[nodiscard]] std::uint64_t size() const { return count_; }
    /// The code of the FDE that covers an address.
    std::optional<Range> function_at(std::uint64_t address);

    // These throw BadData.
    Fde at(std::uint64_t index) { return parse_fde(read_entry(index_entry(index).address)); }
    [[nodiscard]] std::uint64_t start_of(std::uint64_t index) const
    {
        return index_entry(index).code_start;
    }
    /// How many start at or before an address.
    [[nodiscard]] std::uint64_t count_up_to(std::uint64_t address) const;
    [[nodiscard]] Bytes read(Range addresses) const;

private:
    /// Entries are found by address; those of .debug_frame count from zero.
    struct IndexEntry {
        std::uint64_t code_start;
        std::uint64_t address;
    };
    /// A CIE or an FDE.
    struct Entry {
        Range whole;
        std::uint64_t body = 0;           ///< where the fields after the CIE pointer start
        std::optional<std::uint64_t> cie; ///< set for an FDE
    };

    void use_header();
    void hold(Bytes bytes, std::uint64_t address);
    void search_segments();

    [[nodiscard]] IndexEntry index_entry(std::uint64_t index) const;
    [[nodiscard]] Entry read_entry(std::uint64_t address) const;
    Fde parse_fde(const Entry& entry);
    const Cie& cie_at(std::uint64_t address);

    bool is_eh_frame_ = false;
    std::uint64_t count_ = 0;
    std::unordered_map<std::uint64_t, Cie> cies_;

    const ElfFile* file_ = nullptr;
    std::uint64_t header_address_ = 0;
    std::uint64_t header_table_ = 0;

    Bytes held_;
    std::uint64_t held_address_ = 0;
    std::vector<IndexEntry> held_index_;
};

} // namespace cctrace
