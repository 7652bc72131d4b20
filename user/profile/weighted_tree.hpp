// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "profile/child_index.hpp"
#include "profile/profile.hpp"

#include <string>
#include <vector>

namespace cctrace {

/// A line of a table or of a tree. Its text is escaped.
struct Row {
    std::string name;
    std::string file{};     ///< the binary
    std::string function{}; ///< only where `name` is a source line
    FrameKind kind = FrameKind::user;
    std::uint64_t self = 0;
    std::uint64_t total = 0; ///< a stack counts once, however often it passes through

    // Trees only.
    NodeId node = root_node; ///< one of those that it stands for
    std::uint32_t depth = 0;
    bool recursive = false;
};

/// Sorts a tree's frames into groups, such as one for each function.
struct Grouping {
    enum class Key : std::uint8_t {
        call,     ///< a function; apart where it is inlined or guessed
        function, ///< a function, however it was reached
        file,
        source_file,
        line,
    };

    Grouping(const CallTree& tree, Key key);

    std::vector<std::uint32_t> of_frame;
    std::vector<Row> rows; ///< by group, without weights
};

/// A profile's weights on the nodes of a CallTree, which it borrows and which must not grow.
struct WeightedTree {
    WeightedTree(const CallTree& call_tree, const Profile& profile)
        : WeightedTree(call_tree, profile.weights(call_tree))
    {
    }
    /// From the weight of the stacks that end at each node.
    WeightedTree(const CallTree& call_tree, std::vector<std::uint64_t> weights);

    [[nodiscard]] std::uint32_t group_of(NodeId node, const Grouping& grouping) const
    {
        return grouping.of_frame[tree.nodes()[node].frame];
    }

    /// The weight of the stacks that end at a node.
    [[nodiscard]] std::uint64_t self(NodeId node) const
    {
        std::uint64_t weight = total[node];
        for (const NodeId child : children.of(node))
            weight -= total[child];
        return weight;
    }

    /// The grouping's rows with their weights. A wait is the own time of the function that waits.
    [[nodiscard]] std::vector<Row> weigh(const Grouping& grouping) const;

    const CallTree& tree;
    ChildIndex children;
    std::vector<std::uint64_t> total; ///< by node
};

} // namespace cctrace
