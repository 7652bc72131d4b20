// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "profile/profile.hpp"

#include <string>
#include <vector>

namespace cctrace {

/// Where each thread's time went, and who ended its waits. All text is escaped.
struct WallClock {
    struct ThreadRow {
        Thread thread;
        Nanoseconds running = 0;
        Nanoseconds runnable = 0;
        Nanoseconds sleeping = 0;
        Nanoseconds uninterruptible = 0;
        Nanoseconds paused = 0; ///< by cctrace

        /// The program's own time: pauses are no part of it.
        [[nodiscard]] Nanoseconds total() const
        {
            return running + runnable + sleeping + uninterruptible;
        }
    };

    struct Wakeup {
        std::string thread;
        std::vector<std::string> stack; ///< innermost first
        std::string waker;              ///< a thread, or "an interrupt"
        std::vector<std::string> waker_stack;
        Amount amount;
    };

    /// Whether the times were counted at each context switch, or else added up from samples.
    bool counted = false;
    std::vector<ThreadRow> threads; ///< busiest first
    std::size_t omitted_threads = 0;
    Nanoseconds paused = 0;      ///< of all threads, shown or not
    Amount short_waits;          ///< those under --min-wait
    std::vector<Wakeup> wakeups; ///< longest first
};

/// `profile` weighs time. Each list has at most `limit` items.
WallClock make_wall_clock(const Recording& recording, const Filter& filter, const Profile& profile,
                          const CallTree& tree, std::size_t limit);

} // namespace cctrace
