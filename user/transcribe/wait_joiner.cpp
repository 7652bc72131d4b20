// SPDX-License-Identifier: GPL-2.0-only
#include "transcribe/wait_joiner.hpp"

#include <utility>

namespace cctrace {
namespace {

constexpr WaitState state_of(const cctrace_wait& wait)
{
    if (wait.state == CCTRACE_STATE_SLEEPING)
        return WaitState::sleeping;
    return wait.state == CCTRACE_STATE_UNINTERRUPTIBLE ? WaitState::uninterruptible
                                                       : WaitState::runnable;
}

} // namespace

void WaitJoiner::add_chain(std::uint64_t id, const Chain& chain, std::uint32_t cpu)
{
    starts_.insert_or_assign(id, Start{chain, cpu});
}

void WaitJoiner::add_waker(std::uint64_t id, Nanoseconds time, const Waker& waker)
{
    // Earlier wake-ups came before the thread had left its CPU, and ended nothing.
    if (const Wakeup* known = find_in(wakeups_, id); known == nullptr || known->time <= time)
        wakeups_.insert_or_assign(id, Wakeup{time, waker});
}

void WaitJoiner::add_wait(const cctrace_wait& wait, ThreadId thread, std::uint32_t cpu)
{
    if (!join(wait, thread, cpu, false))
        of_this_pass_.push_back({wait, thread, cpu});
}

void WaitJoiner::end_pass()
{
    for (const Wait& wait : of_last_pass_)
        join(wait.record, wait.thread, wait.cpu, true);
    of_last_pass_.clear();
    for (const Wait& wait : of_this_pass_) {
        if (!join(wait.record, wait.thread, wait.cpu, false))
            of_last_pass_.push_back(wait);
    }
    of_this_pass_.clear();
    for (const std::uint64_t id : std::exchange(ended_[1], std::exchange(ended_[0], {})))
        forget(id);
}

void WaitJoiner::keep(Keeper& keeper)
{
    for (auto start = starts_.begin(); start != starts_.end(); ++start)
        keeper.keep(start.value().chain);
    for (auto wakeup = wakeups_.begin(); wakeup != wakeups_.end(); ++wakeup) {
        keeper.keep(wakeup.value().waker.chain);
        keeper.keep_thread(wakeup->second.waker.thread);
    }
    for (const Wait& wait : of_last_pass_)
        keeper.keep_thread(wait.thread);
}

void WaitJoiner::forget(std::uint64_t id)
{
    starts_.erase(id);
    if (!wakeups_.empty())
        wakeups_.erase(id);
}

bool WaitJoiner::join(const cctrace_wait& wait, ThreadId thread, std::uint32_t cpu,
                      bool last_chance)
{
    const Start* const start = find_in(starts_, wait.id);
    const Wakeup* const wakeup = find_in(wakeups_, wait.id);
    const bool has_waker = wakeup != nullptr && wakeup->time == wait.waker_time;
    if (!last_chance && (start == nullptr || (wait.waker_time != 0 && !has_waker)))
        return false;

    // A short wait comes only so that its parts can be forgotten.
    if ((wait.record.flags & CCTRACE_RECORD_F_SHORT) == 0) {
        sample_.thread = thread;
        sample_.cpu = start != nullptr ? start->cpu : cpu;
        sample_.time = wait.begin;
        sample_.period = wait.end - wait.begin;
        sample_.chain = start != nullptr ? start->chain : lost_chain;
        sample_.state = state_of(wait);
        sample_.runnable = wait.end - wait.woken;
        sample_.has_waker = has_waker;
        if (has_waker)
            sample_.waker = wakeup->waker;
        sink_.add_sample(sample_);
    }
    if ((wait.record.flags & CCTRACE_RECORD_F_SPLIT) == 0)
        forget(wait.id);
    else if ((wait.record.flags & CCTRACE_RECORD_F_OPEN) == 0)
        ended_[0].push_back(wait.id);
    return true;
}

} // namespace cctrace
