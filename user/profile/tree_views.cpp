// SPDX-License-Identifier: GPL-2.0-only
#include "profile/tree_views.hpp"

#include "profile/names.hpp"

#include <tuple>
#include <unordered_map>
#include <utility>

// A row of a view stands for a set of nodes of the CallTree. Only rows that are shown are split
// further, so no view builds a second tree, which bottom-up would be far larger than the first.

namespace cctrace {
namespace {

enum class Direction : bool { to_leaves, to_roots };

struct Cursor {
    NodeId node;
    std::uint64_t weight;
};

struct Branch {
    const Row* label = nullptr;
    std::uint32_t depth = 0;
    std::uint64_t weight = 0;
    std::vector<Cursor> cursors;
};

class Grower {
public:
    Grower(const WeightedTree& weights, Direction direction, const Pruning& pruning)
        : weights_(weights), direction_(direction), pruning_(pruning),
          calls_(weights.tree, Grouping::Key::call)
    {
    }

    std::vector<Row> grow(const std::vector<Cursor>& start) { return grow(start, calls_); }

    std::vector<Row> grow(const std::vector<Cursor>& start, const Grouping& first_level)
    {
        for (const Cursor& cursor : start)
            least_weight_ += static_cast<double>(cursor.weight);
        least_weight_ = least_weight_ * pruning_.min_percent / 100;

        std::vector<Row> rows;
        split(start, first_level, 0);
        while (!pending_.empty()) {
            const Branch branch = std::move(pending_.back());
            pending_.pop_back();
            rows.push_back(row_of(branch));
            if (branch.depth + 1 != pruning_.max_depth)
                split(advance(branch.cursors), calls_, branch.depth + 1);
        }
        return rows;
    }

private:
    void split(const std::vector<Cursor>& cursors, const Grouping& grouping, std::uint32_t depth)
    {
        std::unordered_map<std::uint32_t, Branch> branches;
        for (const Cursor& cursor : cursors) {
            if (cursor.weight == 0)
                continue;
            Branch& branch = branches[weights_.group_of(cursor.node, grouping)];
            branch.weight += cursor.weight;
            branch.cursors.push_back(cursor);
        }
        const auto first = static_cast<std::ptrdiff_t>(pending_.size());
        for (auto& [group, branch] : branches) {
            if (static_cast<double>(branch.weight) >= least_weight_)
                pending_.push_back(
                    {&grouping.rows[group], depth, branch.weight, std::move(branch.cursors)});
        }
        std::sort(pending_.begin() + first, pending_.end(), [](const Branch& a, const Branch& b) {
            return std::tie(a.weight, b.label->name, b.label) <
                   std::tie(b.weight, a.label->name, a.label);
        });
    }

    [[nodiscard]] std::vector<Cursor> advance(const std::vector<Cursor>& cursors) const
    {
        std::vector<Cursor> next;
        for (const auto& [node, weight] : cursors) {
            if (direction_ == Direction::to_leaves) {
                for (const NodeId child : weights_.children.of(node))
                    next.push_back({child, weights_.total[child]});
            } else if (const NodeId parent = weights_.tree.nodes()[node].parent;
                       parent != root_node) {
                next.push_back({parent, weight});
            }
        }
        return next;
    }

    [[nodiscard]] Row row_of(const Branch& branch) const
    {
        Row row = *branch.label;
        row.node = branch.cursors.front().node;
        row.depth = branch.depth;
        row.total = branch.weight;
        for (const Cursor& cursor : branch.cursors) {
            row.recursive |= weights_.tree.is_recursive(cursor.node);
            if (direction_ == Direction::to_leaves || branch.depth == 0)
                row.self += weights_.self(cursor.node);
        }
        return row;
    }

    const WeightedTree& weights_;
    Direction direction_;
    Pruning pruning_;
    Grouping calls_;
    double least_weight_ = 0;
    std::vector<Branch> pending_; ///< the next row is last
};

/// For each node, its nearest caller in the same group, or root_node.
std::vector<NodeId> enclosing_calls(const WeightedTree& weights, const Grouping& grouping)
{
    std::vector<NodeId> callers(weights.total.size(), root_node);
    std::vector<NodeId> innermost(grouping.rows.size(), root_node);
    weights.children.walk(
        [&](NodeId node, std::uint32_t) {
            callers[node] = std::exchange(innermost[weights.group_of(node, grouping)], node);
            return true;
        },
        [&](NodeId node) { innermost[weights.group_of(node, grouping)] = callers[node]; });
    return callers;
}

std::vector<Row> around(const std::string& pattern, Direction direction,
                        const WeightedTree& weights, const Pruning& pruning)
{
    const Grouping functions(weights.tree, Grouping::Key::function);
    std::vector<bool> wanted;
    for (const Row& function : functions.rows)
        wanted.push_back(matches_function(pattern, function.name));

    // Of the calls of one function in one stack, all but one lose that stack's weight.
    const std::vector<NodeId> enclosing = enclosing_calls(weights, functions);
    std::vector<std::uint64_t> shares = weights.total;
    for (NodeId node = root_node + 1; node < shares.size(); ++node) {
        if (enclosing[node] != root_node)
            shares[direction == Direction::to_roots ? enclosing[node] : node] -=
                weights.total[node];
    }

    std::vector<Cursor> start;
    for (NodeId node = root_node + 1; node < shares.size(); ++node) {
        if (wanted[weights.group_of(node, functions)])
            start.push_back({node, shares[node]});
    }
    return Grower(weights, direction, pruning).grow(start, functions);
}

} // namespace

std::vector<Row> top_down(const WeightedTree& weights, const Pruning& pruning)
{
    std::vector<Cursor> roots;
    for (const NodeId node : weights.children.of(root_node))
        roots.push_back({node, weights.total[node]});
    return Grower(weights, Direction::to_leaves, pruning).grow(roots);
}

std::vector<Row> bottom_up(const WeightedTree& weights, const Pruning& pruning)
{
    std::vector<Cursor> leaves;
    for (NodeId node = root_node + 1; node < weights.total.size(); ++node) {
        if (const std::uint64_t weight = weights.self(node); weight != 0)
            leaves.push_back({node, weight});
    }
    return Grower(weights, Direction::to_roots, pruning).grow(leaves);
}

std::vector<Row> callers_of(const std::string& pattern, const WeightedTree& weights,
                            const Pruning& pruning)
{
    return around(pattern, Direction::to_roots, weights, pruning);
}

std::vector<Row> callees_of(const std::string& pattern, const WeightedTree& weights,
                            const Pruning& pruning)
{
    return around(pattern, Direction::to_leaves, weights, pruning);
}

} // namespace cctrace
