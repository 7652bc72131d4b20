// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/unique_fd.hpp"

#include <string>

namespace cctrace {

/// Tells whether a process is a JVM that keeps no frame pointers, from the counters that HotSpot
/// shares in /tmp/hsperfdata_USER/PID. They hold its options, wherever those were given.
class JvmCheck {
public:
    /// `perf_map` leads from the folder `root` to where the process would write its perf map.
    JvmCheck(int root, const std::string& perf_map);

    /// A sentence for the summary, or nothing. A JVM fills in its options only some time after its
    /// start, so ask again.
    std::string advice();

private:
    UniqueFd counters_;
    std::string advice_;
};

} // namespace cctrace
