// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "symbols/elf_file.hpp"
#include "symbols/range_index.hpp"

#include <optional>
#include <string_view>

namespace cctrace {

/// Where functions begin and end according to .eh_frame, which stripping leaves in place.
/// It borrows the file.
class FunctionBounds {
public:
    explicit FunctionBounds(const ElfFile& binary);

    [[nodiscard]] std::optional<AddressRange> find(std::uint64_t address) const;

private:
    bool load_search_table();
    void scan_frames();

    const ElfFile& binary_;
    std::uint64_t table_base_ = 0;
    std::string_view table_; ///< from .eh_frame_hdr
    RangeIndex<AddressRange> scanned_;
};

} // namespace cctrace
