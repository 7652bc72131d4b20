// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "recording/recording.hpp"

#include <vector>

namespace cctrace {

/// Virtual addresses for the formats that need them. A recording has offsets in files, so each ELF
/// file that can be loaded anywhere gets a place of its own, the same in every process. All other
/// code keeps its true addresses.
class AddressSpace {
public:
    /// Whole pages, as a loader maps them.
    struct Mapping {
        std::uint64_t start = 0;
        std::uint64_t size = 0;
        std::uint64_t offset = 0; ///< in the file
        bool has_frames = false;
    };

    explicit AddressSpace(const Recording& recording);

    /// By address. A script has none.
    [[nodiscard]] std::span<const Mapping> mappings(FileId file) const { return mappings_[file]; }
    /// Whether a file is a program with fixed addresses, which those of another may overlap.
    [[nodiscard]] bool is_fixed(FileId file) const;

    /// Null if it has none.
    [[nodiscard]] const Mapping* mapping_of(const Location& location) const;
    /// Of a byte in the instruction that the location stands for; 0 without a mapping.
    [[nodiscard]] std::uint64_t address_of(const Location& location) const;

private:
    std::vector<std::vector<Mapping>> mappings_; ///< by file
    std::vector<bool> by_offset_;                ///< likewise
};

} // namespace cctrace
