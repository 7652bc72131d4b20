// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <tsl/robin_map.h>
#include <tsl/robin_set.h>

#include <cstdint>

namespace cctrace {

/// Spreads a key over the high bits of the product: 2^64 divided by the golden ratio.
inline constexpr std::uint64_t hash_factor = 0x9e3779b97f4a7c15;

struct WordHash {
    std::size_t operator()(std::uint64_t key) const
    {
        return (key ^ key >> 32) * hash_factor >> 32;
    }
};

/// A hash map that allocates only when it grows. Adding or erasing a key moves the values.
template <typename Value>
using FlatMap = tsl::robin_map<std::uint64_t, Value, WordHash>;
using FlatSet = tsl::robin_set<std::uint64_t, WordHash>;

/// The value of a key, or null.
template <typename Value>
const Value* find_in(const FlatMap<Value>& map, std::uint64_t key)
{
    const auto found = map.find(key);
    return found == map.end() ? nullptr : &found->second;
}

} // namespace cctrace
