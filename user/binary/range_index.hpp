// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "binary/range.hpp"

#include <boost/sort/spreadsort/integer_sort.hpp>

#include <span>
#include <vector>

namespace cctrace {

/// Finds things by an address inside them. `Entry` derives from Range, and entries may
/// overlap or nest.
template <typename Entry>
class RangeIndex {
public:
    RangeIndex() = default;
    explicit RangeIndex(std::vector<Entry> entries) : entries_(std::move(entries))
    {
        boost::sort::spreadsort::integer_sort(
            entries_.begin(), entries_.end(),
            [](const Entry& entry, unsigned bits) { return entry.start >> bits; },
            [](const Entry& left, const Entry& right) { return left.start < right.start; });
        reach_.reserve(entries_.size());
        std::uint64_t reach = 0;
        for (const Entry& entry : entries_)
            reach_.push_back(reach = std::max(reach, entry.end));
    }

    [[nodiscard]] std::span<const Entry> entries() const { return entries_; }

    /// Of the entries that hold the address, one that starts last.
    [[nodiscard]] const Entry* find(std::uint64_t address) const
    {
        const std::size_t count = count_up_to(address);
        for (std::size_t i = count; i-- > 0 && reach_[i] > address && count - i < longest_scan;) {
            if (entries_[i].contains(address))
                return &entries_[i];
        }
        return nullptr;
    }

    /// The entries that share the last start at or before the address.
    [[nodiscard]] std::span<const Entry> preceding(std::uint64_t address) const
    {
        const std::size_t last = count_up_to(address);
        std::size_t first = last;
        while (first > 0 && entries_[first - 1].start == entries_[last - 1].start &&
               last - first < longest_scan)
            --first;
        return entries().subspan(first, last - first);
    }

private:
    /// Only a hostile file piles up more entries than this in one place.
    static constexpr std::size_t longest_scan = 4096;

    [[nodiscard]] std::size_t count_up_to(std::uint64_t address) const
    {
        return static_cast<std::size_t>(
            std::ranges::upper_bound(entries_, address, {}, &Entry::start) - entries_.begin());
    }

    std::vector<Entry> entries_;
    std::vector<std::uint64_t> reach_; ///< the highest end among the entries up to each
};

} // namespace cctrace
