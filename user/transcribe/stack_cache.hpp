// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/flat_map.hpp"
#include "recording/model.hpp"

#include <linux/types.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <span>
#include <vector>

namespace cctrace {

/// Frames as the module writes them, innermost first.
using RawFrames = std::span<const __u64>;

/// Remembers the stacks of recent arrays of frames, so that a repeat costs a comparison and at most
/// one hash, not a look-up for each frame. Its memory is fixed: when full, it starts over.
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
        // Three numbers often tell which array this is, and then it need not be hashed.
        const std::uint64_t glance = frames.front() + 3 * frames[frames.size() / 2] + frames.size();
        Slot& guess = guesses_[glance * hash_factor >> (64 - guess_bits)];
        if (!holds(guess, frames))
            guess = look_up(frames, intern);
        return guess.stack;
    }

    /// For when a frame has come to mean something else.
    void clear()
    {
        guesses_.fill({});
        std::ranges::fill(slots_, Slot{});
        frames_.clear();
    }

private:
    static constexpr unsigned guess_bits = 8;
    static constexpr unsigned slot_bits = 15;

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

    [[nodiscard]] bool holds(const Slot& slot, RawFrames frames) const
    {
        return slot.size == frames.size() &&
               std::memcmp(&frames_[slot.start], frames.data(), frames.size_bytes()) == 0;
    }

    template <typename Intern>
    [[gnu::noinline]] const Slot& look_up(RawFrames frames, Intern intern)
    {
        Slot& slot = slots_[hash(frames) >> (64 - slot_bits)];
        if (holds(slot, frames))
            return slot;
        if (frames_.capacity() - frames_.size() < frames.size())
            clear();
        slot = {static_cast<std::uint32_t>(frames_.size()),
                static_cast<std::uint32_t>(frames.size()), intern(frames)};
        frames_.insert(frames_.end(), frames.begin(), frames.end());
        return slot;
    }

    std::array<Slot, std::size_t{1} << guess_bits> guesses_;
    std::vector<Slot> slots_{std::size_t{1} << slot_bits};
    std::vector<__u64> frames_;
};

} // namespace cctrace
