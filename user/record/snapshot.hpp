// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "recording/recording.hpp"
#include "session/control.hpp"

#include <vector>

namespace cctrace {

struct Snapshot {
    /// One sample of each thread. Its period is the letter of the thread's state.
    Recording recording;
    std::vector<std::uint32_t> pids; ///< the processes that could be traced
    std::uint64_t lost_threads = 0;
};

/// Samples every thread of some processes once. It warns of a process that cannot be traced, and
/// throws Error if none can.
Snapshot take_snapshot(const std::vector<std::uint32_t>& pids, const SessionConfig& config,
                       bool source_lines);

} // namespace cctrace
