// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace cctrace {

/// Spreads a key over the high bits of the product: 2^64 divided by the golden ratio.
inline constexpr std::uint64_t hash_factor = 0x9e3779b97f4a7c15;

/// A hash map from 64-bit keys, all but ~0, that allocates only when it grows.
/// Adding or erasing a key invalidates every pointer to a value.
template <typename Value>
class FlatMap {
public:
    [[nodiscard]] Value* find(std::uint64_t key)
    {
        Slot& slot = slots_[index_of(key)];
        return slot.key == no_key ? nullptr : &slot.value;
    }

    void set(std::uint64_t key, const Value& value)
    {
        Slot& slot = slots_[index_of(key)];
        const bool is_new = slot.key == no_key;
        slot = {key, value};
        if (is_new && ++size_ > mask_ / 2)
            grow();
    }

    void erase(std::uint64_t key)
    {
        std::size_t hole = index_of(key);
        if (slots_[hole].key == no_key)
            return;
        // Close the hole with each later entry that had to step over it.
        for (std::size_t at = next(hole); slots_[at].key != no_key; at = next(at)) {
            if (((at - home_of(slots_[at].key)) & mask_) >= ((at - hole) & mask_))
                slots_[std::exchange(hole, at)] = slots_[at];
        }
        slots_[hole].key = no_key;
        --size_;
    }

    [[nodiscard]] std::size_t size() const { return size_; }

private:
    static constexpr std::uint64_t no_key = ~std::uint64_t{0};
    static constexpr unsigned first_bits = 8;

    struct Slot {
        std::uint64_t key = no_key;
        Value value{};
    };

    [[nodiscard]] std::size_t home_of(std::uint64_t key) const
    {
        return key * hash_factor >> shift_;
    }
    [[nodiscard]] std::size_t next(std::size_t index) const { return (index + 1) & mask_; }

    /// The slot that holds the key, or the free one where it belongs.
    [[nodiscard]] std::size_t index_of(std::uint64_t key) const
    {
        std::size_t index = home_of(key);
        while (slots_[index].key != key && slots_[index].key != no_key)
            index = next(index);
        return index;
    }

    [[gnu::noinline]] void grow()
    {
        const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(2 * slots_.size()));
        mask_ = slots_.size() - 1;
        --shift_;
        for (const Slot& slot : old) {
            if (slot.key != no_key)
                slots_[index_of(slot.key)] = slot;
        }
    }

    std::vector<Slot> slots_{std::size_t{1} << first_bits};
    std::size_t mask_ = slots_.size() - 1;
    unsigned shift_ = 64 - first_bits;
    std::size_t size_ = 0;
};

} // namespace cctrace
