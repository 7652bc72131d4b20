// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "profile/weighted_tree.hpp"

#include <string>
#include <vector>

namespace cctrace {

/// Two profiles on one CallTree, in which functions are matched by name alone.
class Comparison {
public:
    struct Source {
        const Recording& recording;
        const Filter& filter;
    };

    struct Side : Profile {
        std::string path;
    };

    /// One function in both recordings.
    struct Change {
        Row before;
        Row after;
    };

    /// `weight` is for choose_measure(). Throws Error if the two recordings do not measure the
    /// same thing, or if either has nothing to weigh.
    Comparison(const Source& first, const Source& second, const std::string& weight, Detail detail);

    /// Fills `changes` with the `limit` largest, by Row::total or by Row::self.
    void rank(std::size_t limit, bool by_total);

    /// How a weight's share of its own recording has grown, from -1 to 1.
    [[nodiscard]] double change(std::uint64_t weight_before, std::uint64_t weight_after) const;

    Measure measure;
    CallTree tree;
    Side before;
    Side after;
    std::vector<Change> changes;
    std::size_t omitted = 0;
};

} // namespace cctrace
