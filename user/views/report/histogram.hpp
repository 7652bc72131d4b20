// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "profile/measure.hpp"

namespace cctrace {

/// How the values of one number are spread over a measure's samples.
struct Histogram {
    /// The values from `least` to twice that. The first may be for 0, or for all below it.
    struct Bin {
        std::int64_t least = 0;
        std::uint64_t count = 0;
    };

    std::string subject; ///< escaped: "duration", or a field
    bool is_time = false;
    std::vector<Bin> bins{};
    std::uint64_t count = 0;
    /// Of those, the spans that have no sample. They stand at the mean of those of about their
    /// length.
    std::uint64_t short_spans = 0;
    std::int64_t p50 = 0;
    std::int64_t p99 = 0;
    std::int64_t most = 0;
};

/// An empty `field` stands for the duration, or for the bytes of a leak. Nothing if no event of the
/// measure has it.
std::optional<Histogram> make_histogram(const Recording& recording, const Filter& filter,
                                        const Measure& measure, const std::string& field);

} // namespace cctrace
