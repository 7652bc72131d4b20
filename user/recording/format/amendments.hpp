// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "recording/format/contents.hpp"

namespace cctrace::format {

/// What was learnt of locations after their chains had been written.
struct Amendments {
    std::unordered_map<LocationId, CodeVerdict> verdicts;
    std::unordered_map<LocationId, Callee> callees;

    /// The memory that applying them can take.
    [[nodiscard]] std::uint64_t most_bytes(const Contents& contents) const;
    /// Adds the stacks that take the place of others.
    void apply_to(Contents& contents) const;
};

} // namespace cctrace::format
