// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/flat_map.hpp"
#include "recording/format/chunks.hpp"

namespace cctrace::format {

/// Everything in a recording but its samples, with stand-ins for what corrupt chunks held.
struct Contents : Definitions {
    enum StackFlag : std::uint8_t {
        guessed = 1 << 0, ///< one of its frames is
        cut = 1 << 1,     ///< its outer frames are lost
        lost = 1 << 2,    ///< its innermost frame is lost, and so nothing is known of it
        refuted = 1 << 3, ///< it was cut before a false return address
        rooted = 1 << 4,  ///< its outermost frame has a true rule
    };

    struct Result {
        StackId stack = empty_stack;
        Ending ending = Ending::RESULT_LOST;
    };

    /// The stacks that stand for others once some of their locations have other names.
    struct Renamed {
        [[nodiscard]] std::uint64_t key(StackId stack, Nanoseconds time) const
        {
            const std::uint64_t period = std::ranges::upper_bound(times, time) - times.begin();
            return period << 32 | stack;
        }

        std::vector<Nanoseconds> times; ///< of all such changes, in order
        FlatMap<StackId> stacks;
    };

    /// Makes every id in a decoded sample valid, and puts in the results of deferred walks.
    void resolve(Sample& sample) const;

    std::vector<std::uint8_t> stack_flags;
    /// By stack, what stands in its place once verdicts and callees are applied; or empty.
    std::vector<StackId> amended;
    std::size_t stored_stacks = 0; ///< the others are made in reading
    Renamed renamed;
    std::vector<Result> results; ///< by cookie
    std::vector<Chunk> sample_chunks;
};

} // namespace cctrace::format
