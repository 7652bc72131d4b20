// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "recording/model.hpp"

namespace cctrace {

/// Lets a few triggers through at once, and after that one a minute.
class TriggerLimit {
public:
    bool allows(Nanoseconds now)
    {
        constexpr Nanoseconds interval = 60'000'000'000;
        constexpr Nanoseconds burst = 5;
        if (rested_at_ > now + (burst - 1) * interval)
            return false;
        rested_at_ = std::max(rested_at_, now) + interval;
        return true;
    }

private:
    Nanoseconds rested_at_ = 0;
};

} // namespace cctrace
