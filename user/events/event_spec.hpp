// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "recording/model.hpp"

namespace cctrace {

/// One event, as perf_event_attr describes it to the kernel.
struct EventSpec {
    using Kind = EventKind;

    std::string name;
    Kind kind = Kind::timer;
    std::uint32_t type = 0; ///< PERF_TYPE_*
    std::uint64_t config = 0;
    std::string format; ///< a tracepoint's format file
    /// Only a pattern asked for it, so it is no error if the kernel refuses it.
    bool from_glob = false;
};

} // namespace cctrace
