// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "recording/sink.hpp"

namespace cctrace {

/// Copies the stacks of one tree to a sink, each only once.
class StackCopier {
public:
    /// `copy_location` gives the sink's id for a location of the tree's.
    StackId copy(StackId stack, const auto& tree, Sink& sink, const auto& copy_location)
    {
        if (stack >= copies_.size())
            copies_.resize(tree.size());
        if (stack != empty_stack && copies_[stack] == empty_stack) {
            frames_.clear();
            for (StackId node = stack; node != empty_stack; node = tree[node].callers)
                frames_.push_back(copy_location(tree[node].location));
            copies_[stack] = sink.intern_stack(frames_);
        }
        return copies_[stack];
    }

private:
    std::vector<StackId> copies_; ///< by stack
    std::vector<LocationId> frames_;
};

} // namespace cctrace
