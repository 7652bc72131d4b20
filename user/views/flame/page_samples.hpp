// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "profile/comparison.hpp"

#include <string>

// The numbers in a page, which page/data.js describes. As JSON, the millions of them in a large
// profile would take many times their size, and seconds to parse.

namespace cctrace {

/// Unsigned LEB128 numbers.
class Numbers {
public:
    void add(std::initializer_list<std::uint64_t> numbers);
    /// A JSON string, in Base64.
    [[nodiscard]] std::string json() const;

private:
    std::string bytes_;
};

/// Samples with their times, so that the page can add up any range.
struct PageSamples {
    /// Of all events. `extra` is a measure that does not weigh by period, or null.
    PageSamples(const Recording& recording, const Filter& filter, const Measure* extra,
                const Detail& detail, CallTree& tree);
    /// Without times. Event 0 is before, and 1 after.
    explicit PageSamples(const Comparison& comparison);

    /// The members of a JSON object.
    [[nodiscard]] std::string json() &&;

    Summary summary;

private:
    /// What many rows have in common.
    struct Entry {
        NodeId node;
        EventId event;
        ThreadId thread;
        std::uint32_t flags;

        bool operator==(const Entry&) const = default;
    };

    struct Weights {
        std::uint64_t samples = 0;
        std::uint64_t period = 0;
        std::uint64_t extra = 0;

        bool operator==(const Weights&) const = default;
    };

    struct Row {
        std::uint32_t entry;
        Nanoseconds time;
        Weights weights;
    };

    void add_row(const Entry& entry, Nanoseconds time, const Weights& weights);

    Nanoseconds start_ = 0; ///< of the recording, from which the page counts
    TimeRange range_;
    Nanoseconds grain_ = 1; ///< samples are added up in slots of this length
    Interner<Entry> entries_;
    std::vector<Row> rows_;
};

} // namespace cctrace
