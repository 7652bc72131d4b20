// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "profile/interner.hpp"

#include <utility>

namespace cctrace {

struct Amount {
    std::uint64_t samples = 0;
    std::uint64_t weight = 0;

    Amount& operator+=(const Amount& other)
    {
        samples += other.samples;
        weight += other.weight;
        return *this;
    }
};

/// Adds up amounts by a key that suits Interner. It works in batches, for Interner::prefetch().
template <typename Key>
class Tally {
public:
    void add(const Key& key, const Amount& amount)
    {
        batch_keys_[batched_] = key;
        batch_amounts_[batched_] = amount;
        if (++batched_ == batch_size)
            flush();
    }

    /// The number of keys is at most this.
    [[nodiscard]] std::size_t most_keys() const { return sums_.size() + batched_; }

    /// Visits each key with its sum, in the order in which they first came, and frees them.
    template <typename Visit>
    void drain(Visit visit) &&
    {
        flush();
        const Interner<Key> ids = std::move(ids_);
        const LargeVector<Amount> sums = std::move(sums_);
        for (std::size_t id = 0; id < sums.size(); ++id)
            visit(ids.keys()[id], sums[id]);
    }

private:
    static constexpr std::size_t batch_size = 128;

    void flush()
    {
        const auto keys = std::span(batch_keys_).first(std::exchange(batched_, 0));
        std::array<std::uint32_t, batch_size> ids{};
        ids_.prefetch(keys);
        for (std::size_t i = 0; i < keys.size(); ++i)
            ids[i] = ids_.intern(keys[i]);
        sums_.resize(ids_.keys().size());
        for (std::size_t i = 0; i < keys.size(); ++i)
            sums_[ids[i]] += batch_amounts_[i];
    }

    Interner<Key> ids_;
    LargeVector<Amount> sums_;
    std::array<Key, batch_size> batch_keys_{};
    std::array<Amount, batch_size> batch_amounts_{};
    std::size_t batched_ = 0;
};

} // namespace cctrace
