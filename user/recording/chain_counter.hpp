// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "recording/stack_tree.hpp"
#include "recording/summary.hpp"

#include <set>

namespace cctrace {

/// Counts a recording's chains as they are written, in such a way that results and verdicts which
/// come later still apply to them. It borrows the tree.
class ChainCounter {
public:
    explicit ChainCounter(const StackTree& stacks) : tree_(stacks) {}

    // These two follow each addition to the recording.
    void add_location(const Location& location)
    {
        locations_.push_back({location.file, location.guessed});
    }
    void add_stack(StackId id);

    void count(const Chain& chain)
    {
        const Quality kernel = quality_of(chain.kernel.ending, stacks_[chain.kernel.stack].guessed);
        ++kernel_endings_[static_cast<std::size_t>(chain.kernel.ending)];
        if (chain.user.ending == Ending::COMPLETE && kernel == Quality::complete) [[likely]]
            ++stacks_[chain.user.stack].whole;
        else
            count_unusual(chain.user, kernel);
    }

    /// Returns false if the cookie has a result already.
    bool resolve(std::uint64_t cookie, const HalfChain& result);
    void judge(LocationId location, CodeVerdict verdict);

    /// Notes where a user half stopped, if it did.
    void note_stop(const HalfChain& user);
    std::vector<LocationId> take_stopping_points();

    /// Without progress and size.
    [[nodiscard]] Summary summary() const;

private:
    struct LocationState {
        FileId file = 0;
        bool guessed = false;
        bool stopping_point = false;
        CodeVerdict verdict = CodeVerdict::none;
    };
    struct StackState {
        LocationId outermost = 0;
        bool guessed = false;
        std::uint64_t whole = 0; ///< samples in which it and the kernel half are complete
    };
    struct Walk {
        StackId stack = empty_stack;
        Ending ending = Ending::DEFERRED;
        std::array<std::uint32_t, 3> samples{}; ///< by the quality of their kernel half
    };

    void count_unusual(const HalfChain& user, Quality kernel);
    Walk& walk(std::uint64_t cookie);
    void add_stopping_point(LocationId location);
    [[nodiscard]] bool has_false_caller(StackId id) const;

    const StackTree& tree_;
    std::vector<LocationState> locations_;
    std::vector<StackState> stacks_ = std::vector<StackState>(1);
    std::vector<Walk> walks_; ///< by cookie
    FlatMap<std::uint64_t>
        unusual_; ///< samples, by user stack, its ending and the kernel's quality
    Summary::EndingCounts kernel_endings_{};
    std::vector<LocationId> stopping_points_;
    std::set<FileId> guessed_in_;
    /// The first stack that is still to be searched for a false caller, once there is one.
    std::optional<StackId> unsearched_;
};

} // namespace cctrace
