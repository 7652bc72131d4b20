// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "profile/filter.hpp"
#include "views/explain/advice.hpp"

#include <string>
#include <vector>

namespace cctrace {

/// Says where chains stop short or rest on a guess, why, and what would fix them. Of each
/// ending it lists the `limit` commonest places, or with 0 all.
std::string explain(const Recording& recording, const Filter& filter, std::size_t limit);

/// A function at which chains stop, or whose caller is a guess. All text is escaped.
struct Finding {
    Ending ending = Ending::COMPLETE; ///< a whole one stands for a guess
    bool kernel = false;
    std::string function; ///< empty if the half has no frame
    Advice advice;
};

/// What explain() says, for other views. The commonest come first.
std::vector<Finding> findings(const Recording& recording, const Filter& filter);

} // namespace cctrace
