// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "events/catalogue.hpp"
#include "session/control.hpp"
#include "spans/allocators.hpp"
#include "transcribe/span_fields.hpp"

namespace cctrace {

/// The spans that a recording is to have.
struct SpanPlan {
    enum class Leaks : std::uint8_t { none, malloc, kmalloc, pages };

    std::vector<EventRequest> slow;
    Nanoseconds min_time = 0;
    Leaks leaks = Leaks::none;
    std::vector<std::string> leak_filters;
    std::vector<std::string> allocator_files;
    Nanoseconds min_age = 0;
    std::optional<std::uint32_t> capacity; ///< of each table

    static constexpr std::uint32_t default_spans = 1 << 14;
    static constexpr std::uint32_t default_blocks = 1 << 19;

    [[nodiscard]] bool empty() const { return slow.empty() && leaks == Leaks::none; }
};

struct AddedSpans {
    std::vector<SpanTable> tables;
    std::vector<std::string> names; ///< for the user
};

/// Adds them to a session that has its targets. Throws Error.
AddedSpans add_spans(Control& control, EventCatalogue& catalogue, const SpanPlan& plan,
                     AllocatorSearch search);

} // namespace cctrace
