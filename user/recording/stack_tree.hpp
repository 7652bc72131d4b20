// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "recording/model.hpp"

#include <span>
#include <vector>

namespace cctrace {

/// The writer's index of stacks: finds a node by its callers and its location.
///
/// Most nodes have one child, so each holds its first. Only the others cost a hash look-up, and a
/// new tail of frames costs one however long it is.
class StackTree {
public:
    struct Match {
        StackId stack = empty_stack;
        std::size_t missing = 0; ///< innermost frames that have no node yet
    };

    StackTree();

    /// The node of the longest run of outer frames that has one.
    [[nodiscard]] Match find(std::span<const LocationId> innermost_first) const
    {
        Match match{empty_stack, innermost_first.size()};
        for (; match.missing != 0; --match.missing) {
            const LocationId location = innermost_first[match.missing - 1];
            const Node& node = nodes_[match.stack];
            if (node.first_location == location) [[likely]] {
                match.stack = node.first_child;
                continue;
            }
            const StackId child = slots_[slot_of(key_of(match.stack, location))].child;
            if (child == empty_stack)
                break;
            match.stack = child;
        }
        return match;
    }

    /// Adds a node that find() has missed.
    StackId add(StackId callers, LocationId location, bool guessed);

    [[nodiscard]] LocationId outermost(StackId stack) const { return nodes_[stack].outermost; }
    [[nodiscard]] bool has_guessed_frame(StackId stack) const { return nodes_[stack].guessed; }

private:
    static constexpr LocationId no_location = ~LocationId{0};

    struct Node {
        LocationId first_location = no_location;
        StackId first_child = empty_stack;
        LocationId outermost = no_location;
        bool guessed = false;
    };

    struct Slot {
        std::uint64_t key = 0;
        StackId child = empty_stack;
    };

    static std::uint64_t key_of(StackId callers, LocationId location)
    {
        return std::uint64_t{callers} << 32 | location;
    }

    /// The slot that holds the key, or the free one where it belongs.
    [[nodiscard]] std::size_t slot_of(std::uint64_t key) const
    {
        std::size_t index = key * 0x9e3779b97f4a7c15 >> shift_;
        while (slots_[index].key != key && slots_[index].child != empty_stack)
            index = (index + 1) & (slots_.size() - 1);
        return index;
    }

    void grow();

    std::vector<Node> nodes_;
    unsigned shift_ = 64 - 10;
    std::vector<Slot> slots_; ///< at most half full
    std::size_t used_slots_ = 0;
};

} // namespace cctrace
