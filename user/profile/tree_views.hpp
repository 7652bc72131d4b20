// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "profile/weighted_tree.hpp"

// Each view gives its rows depth first, with the heaviest of siblings first.

namespace cctrace {

/// What a tree leaves out.
struct Pruning {
    double min_percent = 1;      ///< of the profile; for callers and callees, of the functions
    std::uint32_t max_depth = 0; ///< 0 for no limit
};

/// From the roots of the stacks to their leaves.
std::vector<Row> top_down(const WeightedTree& weights, const Pruning& pruning);

/// From the leaves to the roots. Only the first level has Row::self.
std::vector<Row> bottom_up(const WeightedTree& weights, const Pruning& pruning);

/// From each function that matches_function() to the roots. A stack counts at its innermost call.
std::vector<Row> callers_of(const std::string& pattern, const WeightedTree& weights,
                            const Pruning& pruning);

/// From each such function to the leaves. A stack counts at its outermost call.
std::vector<Row> callees_of(const std::string& pattern, const WeightedTree& weights,
                            const Pruning& pruning);

} // namespace cctrace
