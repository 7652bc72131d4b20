// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "recording/recording.hpp"

#include <string>

namespace cctrace {

/// What `cctrace stack` prints for one process of a Snapshot. Threads with the same state and the
/// same chain share one paragraph.
std::string describe_threads(const Recording& snapshot, std::uint32_t pid);

} // namespace cctrace
