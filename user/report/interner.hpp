// SPDX-License-Identifier: GPL-2.0-only
#pragma once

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

    [[nodiscard]] std::span<const Key> keys() const { return keys_; }

private:
    using Words = std::array<std::uint32_t, sizeof(Key) / sizeof(std::uint32_t)>;
    static constexpr std::uint32_t vacant = UINT32_MAX;

    std::uint32_t& slot_of(const Key& key)
    {
        std::uint64_t hash = 0;
        for (const std::uint32_t word : std::bit_cast<Words>(key))
            hash = (std::rotl(hash, 29) ^ word) * 0x9e3779b97f4a7c15;
        for (std::size_t i = hash >> 32;; ++i) {
            std::uint32_t& slot = slots_[i & (slots_.size() - 1)];
            if (slot == vacant || keys_[slot] == key)
                return slot;
        }
    }

    void grow()
    {
        slots_.assign(slots_.empty() ? 64 : 2 * slots_.size(), vacant);
        for (std::uint32_t id = 0; id < keys_.size(); ++id)
            slot_of(keys_[id]) = id;
    }

    std::vector<Key> keys_;
    std::vector<std::uint32_t> slots_;
};

} // namespace cctrace
