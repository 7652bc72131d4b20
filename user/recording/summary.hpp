// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "recording/model.hpp"

#include <set>

namespace cctrace {

/// How far a half can be trusted, best first. A chain is as good as its worse half.
enum class Quality : std::uint8_t { complete, guessed, incomplete };

constexpr Quality quality_of(Ending ending, bool has_guessed_frame)
{
    if (!is_whole(ending))
        return Quality::incomplete;
    return has_guessed_frame ? Quality::guessed : Quality::complete;
}

/// The ending of a half that had a false return address in it, or whose last rule is true.
constexpr Ending amended_ending(Ending ending, bool refuted, bool rooted)
{
    if (refuted)
        return Ending::FALSE_RETURN;
    return rooted && ending == Ending::NULL_RETURN ? Ending::COMPLETE : ending;
}

/// Whether a user half was taken in exit or exec, when there was no stack left to walk.
constexpr bool is_gone(const HalfChain& user)
{
    return user.ending == Ending::EXITED && user.stack == empty_stack;
}

/// How good a recording is, or some samples of it. Wakers' chains are not counted.
struct Summary {
    /// Indexed by Ending, with room for those that later versions add.
    using EndingCounts = std::array<std::uint64_t, 256>;

    std::array<std::uint64_t, 3> by_quality{}; ///< indexed by Quality
    /// Those of the incomplete ones that lack nothing but a user stack which no longer existed.
    std::uint64_t exited = 0;
    EndingCounts kernel_endings{};
    EndingCounts user_endings{};
    Progress progress;
    std::uint64_t file_size = 0;
    std::set<std::string> notes{}; ///< those of its files

    void add(Ending kernel, Ending user, Quality quality)
    {
        ++kernel_endings[static_cast<std::size_t>(kernel)];
        ++user_endings[static_cast<std::size_t>(user)];
        ++by_quality[static_cast<std::size_t>(quality)];
    }

    /// Adds the samples, the size and the notes of another.
    void add(const Summary& other)
    {
        const auto add_each = [](auto& sums, const auto& counts) {
            std::ranges::transform(sums, counts, sums.begin(), std::plus());
        };
        add_each(by_quality, other.by_quality);
        add_each(kernel_endings, other.kernel_endings);
        add_each(user_endings, other.user_endings);
        exited += other.exited;
        file_size += other.file_size;
        notes.insert(other.notes.begin(), other.notes.end());
    }

    [[nodiscard]] std::uint64_t samples() const { return complete() + guessed() + incomplete(); }
    /// Samples with both halves whole, and no guessed frame.
    [[nodiscard]] std::uint64_t complete() const { return by_quality[0]; }
    /// Samples that reach their roots, but through a guessed frame.
    [[nodiscard]] std::uint64_t guessed() const { return by_quality[1]; }
    [[nodiscard]] std::uint64_t incomplete() const { return by_quality[2]; }
    [[nodiscard]] std::uint64_t faulty() const { return incomplete() - exited; }
    [[nodiscard]] std::uint64_t without_user_stack() const
    {
        return user_endings[static_cast<std::size_t>(Ending::NONE)];
    }
    /// Events that fired and have no sample.
    [[nodiscard]] std::uint64_t lost() const
    {
        return counter(CCTRACE_COUNT_LOST_RING_FULL) + counter(CCTRACE_COUNT_LOST_NESTED) +
               counter(CCTRACE_COUNT_LOST_UNTRACKED);
    }
    /// One of CCTRACE_COUNTERS, or 0 if it was not recorded.
    [[nodiscard]] std::uint64_t counter(cctrace_counter which) const
    {
        const auto found = progress.counters.find(std::string(counter_names.at(which)));
        return found == progress.counters.end() ? 0 : found->second;
    }
};

/// Makes the counters agree with a file's samples, which splitting and joining waits has changed.
inline void recount(Progress& progress, std::uint64_t samples)
{
    const std::uint64_t lost = Summary{.progress = progress}.lost();
    progress.counters[std::string(counter_names[CCTRACE_COUNT_RECORDED])] = samples;
    progress.counters[std::string(counter_names[CCTRACE_COUNT_FIRED])] = samples + lost;
}

} // namespace cctrace
