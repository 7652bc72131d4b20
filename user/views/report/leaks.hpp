// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "profile/profile.hpp"

namespace cctrace {

/// The blocks that were not freed, by the chain that allocated them.
struct Leaks {
    static constexpr std::size_t steps = 10;

    struct Chain {
        std::vector<std::string> stack; ///< innermost first
        std::uint64_t bytes = 0;
        std::uint64_t blocks = 0;
        Nanoseconds oldest = 0;
        /// What the chain held at the end of each tenth of the recording, freed later or not.
        std::array<std::uint64_t, steps> held{};
    };

    std::vector<Chain> chains; ///< the most bytes first
    std::size_t omitted = 0;
    bool has_growth = false; ///< a recording that was cut short lacks it
};

Leaks make_leaks(const Recording& recording, const Filter& filter, const Measure& measure,
                 Detail detail, std::size_t limit);

} // namespace cctrace
