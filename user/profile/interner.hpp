// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "profile/large_vector.hpp"

#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

namespace cctrace {

/// Numbers distinct keys from 0. A key is a struct of 32-bit words.
///
/// A profile has millions of keys. This takes about 8 bytes beyond each, where
/// std::unordered_map takes 40 and an allocation.
template <typename Key>
class Interner {
public:
    std::uint32_t intern(const Key& key)
    {
        if (2 * keys_.size() >= slots_.size())
            grow();
        std::uint32_t& slot = slot_of(key);
        if (slot == vacant) {
            slot = static_cast<std::uint32_t>(keys_.size());
            keys_.push_back(key);
        }
        return slot;
    }

    /// Starts to load what intern() will read for these keys. In a large table, waiting for all
    /// of it at once is several times faster than waiting for each part in turn.
    void prefetch(std::span<const Key> keys) const
    {
        for (const Key& key : keys)
            __builtin_prefetch(&slots_[home_of(key)]);
        for (const Key& key : keys) {
            if (const std::uint32_t id = slots_[home_of(key)]; id != vacant)
                __builtin_prefetch(&keys_[id]);
        }
    }

    [[nodiscard]] std::span<const Key> keys() const { return keys_; }

private:
    using Words = std::array<std::uint32_t, sizeof(Key) / sizeof(std::uint32_t)>;
    static constexpr std::uint32_t vacant = UINT32_MAX;

    [[nodiscard]] std::size_t home_of(const Key& key) const
    {
        std::uint64_t hash = 0;
        for (const std::uint32_t word : std::bit_cast<Words>(key))
            hash = (std::rotl(hash, 29) ^ word) * 0x9e3779b97f4a7c15;
        return (hash >> 32) & (slots_.size() - 1);
    }

    std::uint32_t& slot_of(const Key& key)
    {
        for (std::size_t i = home_of(key);; i = (i + 1) & (slots_.size() - 1)) {
            if (slots_[i] == vacant || keys_[slots_[i]] == key)
                return slots_[i];
        }
    }

    void grow()
    {
        slots_.assign(2 * slots_.size(), vacant);
        for (std::uint32_t id = 0; id < keys_.size(); ++id) {
            std::size_t i = home_of(keys_[id]);
            while (slots_[i] != vacant)
                i = (i + 1) & (slots_.size() - 1);
            slots_[i] = id;
        }
    }

    LargeVector<Key> keys_;
    LargeVector<std::uint32_t> slots_ = LargeVector<std::uint32_t>(64, vacant);
};

} // namespace cctrace
