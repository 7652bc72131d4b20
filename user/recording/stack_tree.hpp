// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/flat_map.hpp"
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
            const StackId* child = find_in(other_children_, key_of(match.stack, location));
            if (child == nullptr)
                break;
            match.stack = *child;
        }
        return match;
    }

    /// Adds a node that find() has missed.
    StackId add(StackId callers, LocationId location)
    {
        const auto id = static_cast<StackId>(nodes_.size());
        Node& parent = nodes_[callers];
        if (parent.first_child == empty_stack) {
            parent.first_location = location;
            parent.first_child = id;
        } else {
            other_children_.emplace(key_of(callers, location), id);
        }
        nodes_.push_back({.frame = {location, callers}});
        return id;
    }

    [[nodiscard]] StackId size() const { return nodes_.size(); }
    [[nodiscard]] const StackNode& operator[](StackId stack) const { return nodes_[stack].frame; }

private:
    static constexpr LocationId no_location = ~LocationId{0};

    struct Node {
        LocationId first_location = no_location;
        StackId first_child = empty_stack;
        StackNode frame{};
    };

    static std::uint64_t key_of(StackId callers, LocationId location)
    {
        return std::uint64_t{callers} << 32 | location;
    }

    std::vector<Node> nodes_ = std::vector<Node>(1);
    FlatMap<StackId> other_children_;
};

} // namespace cctrace
