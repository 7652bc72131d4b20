// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "jobs.pb.h"
#include "runtimes/hotspot.hpp"
#include "symbols/jit_dump.hpp"
#include "symbols/perf_map.hpp"

namespace cctrace {

/// Does a worker's jobs on one process's generated code.
class JitReader {
public:
    /// `perf_map` leads from the folder to the perf map.
    JitReader(UniqueFd folder, const std::string& perf_map);

    /// `dump` is the place of the process's jitdump file, if it has mapped one. That file has
    /// times, so the perf map is not asked beside it.
    void read(const jobs::Job& job, const UniqueFd& dump, jobs::Answer& answer);

private:
    JvmCheck jvm_;
    PerfMap perf_map_;
    std::optional<JitDump> dump_;
};

} // namespace cctrace
