// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <boost/range/irange.hpp>

#include <algorithm>
#include <cstdint>

namespace cctrace {

/// The addresses from `start` up to, but without, `end`.
struct Range {
    std::uint64_t start = 0;
    std::uint64_t end = 0;

    [[nodiscard]] bool empty() const { return end <= start; }
    [[nodiscard]] std::uint64_t size() const { return empty() ? 0 : end - start; }
    [[nodiscard]] bool contains(std::uint64_t at) const { return at >= start && at < end; }
    [[nodiscard]] Range within(Range other) const
    {
        return {std::max(start, other.start), std::min(end, other.end)};
    }
};

/// The first index below `count` for which `before` is false. It is true for a prefix of them.
template <typename Predicate>
std::uint64_t first_not(std::uint64_t count, Predicate before)
{
    const auto indices = boost::irange(count);
    return std::partition_point(indices.begin(), indices.end(), before) - indices.begin();
}

} // namespace cctrace
