// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "profile/call_tree.hpp"

#include <algorithm>
#include <numeric>

namespace cctrace {

/// The children of each node that a CallTree has now.
class ChildIndex {
public:
    explicit ChildIndex(const CallTree& tree)
        : starts_(tree.nodes().size() + 1), children_(tree.nodes().size() - 1)
    {
        const auto nodes = tree.nodes();
        for (const Node& node : nodes.subspan(1))
            ++starts_[node.parent];
        std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
        for (auto node = static_cast<NodeId>(nodes.size() - 1); node != root_node; --node)
            children_[--starts_[nodes[node].parent]] = node;
    }

    [[nodiscard]] std::span<const NodeId> of(NodeId node) const
    {
        return std::span(children_).subspan(starts_[node], starts_[node + 1] - starts_[node]);
    }

    /// Orders each node's children by `key(child)`.
    template <typename Key>
    void sort(Key key)
    {
        for (std::size_t node = 0; node + 1 < starts_.size(); ++node)
            std::ranges::sort(children_.begin() + starts_[node],
                              children_.begin() + starts_[node + 1], {}, key);
    }

    /// Depth first, from the root. If `enter(node, depth)` returns true, the node's descendants
    /// follow, and then `leave(node)`.
    template <typename Enter, typename Leave>
    void walk(Enter enter, Leave leave) const
    {
        struct Level {
            NodeId node;
            std::uint32_t next;
        };
        std::vector<Level> path;
        const auto visit = [&](NodeId node) {
            if (enter(node, static_cast<std::uint32_t>(path.size())))
                path.push_back({node, starts_[node]});
        };
        for (visit(root_node); !path.empty();) {
            if (Level& level = path.back(); level.next != starts_[level.node + 1]) {
                visit(children_[level.next++]);
            } else {
                leave(level.node);
                path.pop_back();
            }
        }
    }

private:
    LargeVector<std::uint32_t> starts_; ///< by node, into children_
    LargeVector<NodeId> children_;
};

} // namespace cctrace
