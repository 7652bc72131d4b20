// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "profile/profile.hpp"

namespace cctrace {

/// One span or wait. All text is escaped.
struct LongSpan {
    std::string event;
    Thread thread;
    Nanoseconds begin = 0;
    Nanoseconds duration = 0;
    bool is_open = false; ///< it had not ended at the stop
    std::string fields;
    std::string time_range;         ///< for --time
    std::vector<std::string> stack; ///< innermost first
};

/// At most `limit`, the longest first.
std::vector<LongSpan> longest_spans(const Recording& recording, const Filter& filter,
                                    const Measure& measure, Detail detail, std::size_t limit);

/// All the spans of each thread.
struct SpanTotals {
    struct Row {
        Thread thread; ///< escaped
        Amount slow{};
        Amount fast{};
    };

    std::vector<Row> threads; ///< the most time first
    std::size_t omitted = 0;
};

SpanTotals make_span_totals(const Recording& recording, const Filter& filter,
                            const Profile& profile, std::size_t limit);

} // namespace cctrace
