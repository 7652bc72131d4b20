// SPDX-License-Identifier: GPL-2.0-only
#include "views/report/wall_clock.hpp"

#include "base/text.hpp"
#include "profile/names.hpp"

#include <algorithm>
#include <functional>

namespace cctrace {
namespace {

using ThreadRow = WallClock::ThreadRow;

void add_counted_times(const Recording& recording, const Filter& filter, WallClock& clock)
{
    for (const ThreadTimes& times : recording.thread_times()) {
        if (!filter.accepts_thread(times.thread))
            continue;
        ThreadRow& row = clock.threads[times.thread];
        row.running += times.running;
        row.runnable += times.runnable;
        row.sleeping += times.sleeping;
        row.uninterruptible += times.uninterruptible;
        row.paused += times.paused;
        clock.paused += times.paused;
        clock.short_waits += {times.short_waits, times.short_wait_time};
    }
}

void add_sampled_times(const Profile& profile, WallClock& clock)
{
    constexpr std::array by_activity{&ThreadRow::running, &ThreadRow::runnable,
                                     &ThreadRow::sleeping, &ThreadRow::uninterruptible};
    for (const Profile::Entry& entry : profile.entries)
        clock.threads[entry.thread].*by_activity[static_cast<std::size_t>(entry.activity)] +=
            entry.amount.weight;
}

std::vector<WallClock::Wakeup> longest_wakeups(const Recording& recording, const Profile& profile,
                                               const CallTree& tree, std::size_t limit)
{
    std::vector<Profile::Wakeup> all = profile.wakeups;
    std::ranges::stable_sort(all, std::greater(), [](auto& one) { return one.amount.weight; });
    all.resize(std::min(all.size(), limit));

    std::vector<WallClock::Wakeup> wakeups;
    for (const Profile::Wakeup& one : all) {
        wakeups.push_back({thread_name(recording.threads()[one.thread]), tree.names(one.node),
                           one.waker == Profile::interrupt
                               ? "an interrupt"
                               : thread_name(recording.threads()[one.waker]),
                           tree.names(one.waker_node), one.amount});
    }
    return wakeups;
}

} // namespace

WallClock make_wall_clock(const Recording& recording, const Filter& filter, const Profile& profile,
                          const CallTree& tree, std::size_t limit)
{
    WallClock clock;
    for (const Thread& thread : recording.threads())
        clock.threads.push_back({.thread = {thread.pid, thread.tid, escape(thread.comm)}});

    clock.counted = !recording.thread_times().empty() && !filter.splits_threads();
    if (clock.counted)
        add_counted_times(recording, filter, clock);
    else
        add_sampled_times(profile, clock);

    std::erase_if(clock.threads,
                  [](const ThreadRow& row) { return row.total() + row.paused == 0; });
    // Most threads live as long as the recording, so their totals would not order them.
    std::ranges::stable_sort(clock.threads, std::greater(), [](const ThreadRow& row) {
        return std::pair(row.total() - row.sleeping, row.sleeping);
    });
    if (clock.threads.size() > limit) {
        clock.omitted_threads = clock.threads.size() - limit;
        clock.threads.resize(limit);
    }
    clock.wakeups = longest_wakeups(recording, profile, tree, limit);
    return clock;
}

} // namespace cctrace
