// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "profile/filter.hpp"

#include <string>

namespace cctrace {

/// Says where chains stop short or rest on a guess, why, and what would fix them. Of each
/// ending it lists the `limit` commonest places, or with 0 all.
std::string explain(const Recording& recording, const Filter& filter, std::size_t limit);

} // namespace cctrace
