// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "events/catalogue.hpp"
#include "events/probe_definition.hpp"

#include <map>

namespace cctrace {

/// One of the module's tables of spans, and the events that feed it.
struct SpanSpec {
    std::string name; ///< of the recording's event, where no begin gives it one
    cctrace_span_kind kind = CCTRACE_SPANS_THREAD;
    bool walks_late = false;
    std::vector<EventSpec> edges{};
    /// For calls: the function, and at each offset in its file a set of roles.
    ProbedFunction function{};
    std::map<std::uint64_t, std::uint16_t> sites{};

    /// `key` and `amount` name fields, or are empty. Throws Error unless they are numbers.
    void add(EventSpec event, cctrace_span_role role, std::string_view key = {},
             std::string_view amount = {}, cctrace_span_keys keys = CCTRACE_KEYS_ONE);

    /// How much the module must keep of each begin.
    [[nodiscard]] std::uint32_t field_bytes() const;
};

/// For `--slow WHAT`, with the filters for its begins. Throws Error.
SpanSpec resolve_slow(EventCatalogue& catalogue, const EventRequest& request);

/// For `--leaks kmalloc` and `--leaks pages`. Throws Error.
SpanSpec resolve_slab_leaks(EventCatalogue& catalogue, const std::vector<std::string>& filters);
SpanSpec resolve_page_leaks(EventCatalogue& catalogue, const std::vector<std::string>& filters);

/// The formats of a block request's two ends and of a call's end, as tracefs would give them.
std::string request_format();
std::string completion_format();
std::string result_format();

} // namespace cctrace
