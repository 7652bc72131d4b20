// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "fields/predicate.hpp"
#include "recording/model.hpp"

#include <optional>

namespace cctrace {

/// One event, as perf_event_attr describes it to the kernel, and which of its occurrences count.
struct EventSpec {
    using Kind = EventKind;

    std::string name;
    Kind kind = Kind::timer;
    std::uint32_t type = 0; ///< PERF_TYPE_*
    std::uint64_t config = 0;
    std::string format{}; ///< a tracepoint's format file
    /// Only a pattern asked for it, so it is no error if the kernel refuses it.
    bool from_glob = false;

    std::uint64_t config1 = 0;
    std::uint64_t config2 = 0;
    std::uint32_t bp_type = 0;
    std::uint32_t flags = 0;  ///< CCTRACE_EVENT_F_*
    std::uint32_t result = 0; ///< as CCTRACE_ATTR_EVENT_RESULT
    // Neither is set for a trace event that is sampled every time.
    std::uint32_t hz = 0;
    std::uint64_t period = 0;
    Predicate filter{};
    std::optional<cctrace_span_edge> edge{};
};

/// One -e, with the --filter options that follow it.
struct EventRequest {
    std::string list; ///< of names, globs and probes, with commas between them
    std::vector<std::string> filters{};
};

} // namespace cctrace
