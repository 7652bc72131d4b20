// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "recording/model.hpp"

namespace cctrace {

/// Ends a wait at a time within it, and returns the rest. The waker goes with the wake-up.
inline Sample split_wait(Sample& wait, Nanoseconds time)
{
    const Nanoseconds woken = wait.woken();
    Sample rest = wait;
    rest.time = time;
    rest.period -= time - wait.time;
    rest.runnable = std::min(wait.runnable, rest.period);
    rest.has_waker &= woken > time;
    wait.period -= rest.period;
    wait.runnable -= rest.runnable;
    wait.has_waker &= woken <= time;
    return rest;
}

/// Undoes that.
inline void join_waits(Sample& wait, const Sample& rest)
{
    wait.period += rest.period;
    wait.runnable += rest.runnable;
    if (rest.has_waker) {
        wait.has_waker = true;
        wait.waker = rest.waker;
    }
}

} // namespace cctrace
