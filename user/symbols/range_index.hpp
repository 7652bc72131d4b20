// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

namespace cctrace {

/// The addresses from `start` up to `end`.
struct AddressRange {
    std::uint64_t start = 0;
    std::uint64_t end = 0;

    [[nodiscard]] bool holds(std::uint64_t address) const
    {
        return start <= address && address < end;
    }
};

/// Finds things by an address inside them. `Entry` derives from AddressRange, and entries may
/// overlap or nest.
template <typename Entry>
class RangeIndex {
public:
    RangeIndex() = default;
    explicit RangeIndex(const std::vector<Entry>& entries) : entries_(sorted(entries))
    {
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
            if (entries_[i].holds(address))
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

    /// Code is spread evenly, so dealing it into buckets leaves next to nothing to compare.
    static std::vector<Entry> sorted(const std::vector<Entry>& entries)
    {
        if (entries.size() < 2)
            return entries;
        const auto [low, high] = std::ranges::minmax_element(entries, {}, &Entry::start);
        const std::uint64_t base = low->start;
        const auto shift =
            std::min<std::uint64_t>(63, std::bit_width((high->start - base) / entries.size()));
        const auto bucket = [&](const Entry& entry) { return (entry.start - base) >> shift; };

        std::vector<std::uint32_t> next(bucket(*high) + 2);
        for (const Entry& entry : entries)
            ++next[bucket(entry) + 1];
        std::partial_sum(next.begin(), next.end(), next.begin());
        std::vector<Entry> result(entries.size());
        for (const Entry& entry : entries)
            result[next[bucket(entry)]++] = entry;

        std::uint32_t first = 0;
        for (const std::uint32_t last : next) {
            if (last - first > 1)
                std::ranges::sort(result.begin() + first, result.begin() + last, {}, &Entry::start);
            first = last;
        }
        return result;
    }

    [[nodiscard]] std::size_t count_up_to(std::uint64_t address) const
    {
        return static_cast<std::size_t>(
            std::ranges::upper_bound(entries_, address, {}, &Entry::start) - entries_.begin());
    }

    std::vector<Entry> entries_;
    std::vector<std::uint64_t> reach_; ///< the highest end among the entries up to each
};

} // namespace cctrace
