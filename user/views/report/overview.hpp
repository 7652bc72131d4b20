// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "profile/profile.hpp"

#include <string>
#include <vector>

namespace cctrace {

/// The plain lines that open a brief report. All text is escaped.
struct Overview {
    std::vector<std::string> findings;
    std::string idle;                  ///< about idle CPUs, or empty
    std::vector<std::string> sleepers; ///< a line for the threads that sleep at one place
    std::size_t omitted_sleepers = 0;
};

/// Says where a profile's weight went. First it takes idle CPUs and the threads that only sleep out
/// of the profile, unless it has nothing else.
void add_to_overview(Overview& overview, const Recording& recording, const Measure& measure,
                     const CallTree& tree, Profile& profile);

} // namespace cctrace
