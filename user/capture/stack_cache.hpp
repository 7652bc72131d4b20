// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "capture/flat_map.hpp"
#include "recording/model.hpp"

#include <linux/types.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>
#include <vector>

namespace cctrace {

/// Frames as the module writes them, innermost first.
using RawFrames = std::span<const __u64>;

/// Remembers the stacks of recent arrays of frames, so that a repeat costs one hash and one
/// comparison and no look-up for each frame. Its memory is fixed: when full, it starts over.
class StackCache {
public:
    static constexpr std::size_t default_capacity = 1 << 18;

    /// The capacity is in frames, and no array may be longer.
    explicit StackCache(std::size_t capacity = default_capacity) { frames_.reserve(capacity); }

    /// The stack of the frames, from `intern(frames)` if it is not remembered.
    template <typename Intern>
    StackId get(RawFrames frames, Intern&& intern)
    {
        if (frames.empty())
            return empty_stack;
        Slot& slot = slots_[hash(frames) >> (64 - slot_bits)];
        if (slot.size == frames.size() &&
            std::memcmp(&frames_[slot.start], frames.data(), frames.size_bytes()) == 0) [[likely]]
            return slot.stack;
        return remember(slot, frames, intern(frames));
    }

    /// For when a frame has come to mean something else.
    void clear()
    {
        std::ranges::fill(slots_, Slot{});
        frames_.clear();
    }

private:
    static constexpr unsigned slot_bits = 13;

    struct Slot {
        std::uint32_t start = 0;
        std::uint32_t size = 0;
        StackId stack = empty_stack;
    };

    static std::uint64_t hash(RawFrames frames)
    {
        std::uint64_t sum = 0;
#pragma GCC unroll 8
        for (const std::uint64_t frame : frames)
            sum = std::rotl(sum, 7) + frame;
        return (sum ^ sum >> 32) * hash_factor;
    }

    [[gnu::noinline]] StackId remember(Slot& slot, RawFrames frames, StackId stack)
    {
        if (frames_.capacity() - frames_.size() < frames.size())
            clear();
        slot = {static_cast<std::uint32_t>(frames_.size()),
                static_cast<std::uint32_t>(frames.size()), stack};
        frames_.insert(frames_.end(), frames.begin(), frames.end());
        return stack;
    }

    std::vector<Slot> slots_{std::size_t{1} << slot_bits};
    std::vector<__u64> frames_;
};

} // namespace cctrace
