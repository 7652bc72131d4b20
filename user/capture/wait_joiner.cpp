// SPDX-License-Identifier: GPL-2.0-only
#include "capture/wait_joiner.hpp"

#include <algorithm>

namespace cctrace {
namespace {

constexpr Chain lost_chain{{empty_stack, Ending::RESULT_LOST}, {empty_stack, Ending::RESULT_LOST}};

/// Several threads can try to end one wait. The time tells which of them did.
constexpr std::uint64_t waker_key(std::uint64_t id, Nanoseconds time)
{
    return (id * hash_factor + time) >> 1;
}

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
    starts_.set(id, {chain, cpu});
}

void WaitJoiner::add_waker(std::uint64_t id, Nanoseconds time, const Waker& waker)
{
    wakers_.set(waker_key(id, time), waker);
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
}

std::size_t WaitJoiner::unjoined() const
{
    return starts_.size() + wakers_.size() + of_this_pass_.size() + of_last_pass_.size();
}

bool WaitJoiner::join(const cctrace_wait& wait, ThreadId thread, std::uint32_t cpu,
                      bool last_chance)
{
    const std::uint64_t key = waker_key(wait.id, wait.waker_time);
    const Start* const start = starts_.find(wait.id);
    const Waker* const waker = wait.waker_time != 0 ? wakers_.find(key) : nullptr;
    if (!last_chance && (start == nullptr || (wait.waker_time != 0 && waker == nullptr)))
        return false;

    // These two count in the thread's times, and have no sample.
    if ((wait.record.flags & CCTRACE_RECORD_F_SHORT) == 0 && wait.state != CCTRACE_STATE_PAUSED) {
        sample_.thread = thread;
        sample_.cpu = start != nullptr ? start->cpu : cpu;
        sample_.time = wait.begin;
        sample_.period = wait.end - wait.begin;
        sample_.chain = start != nullptr ? start->chain : lost_chain;
        sample_.state = state_of(wait);
        sample_.runnable =
            sample_.state == WaitState::runnable ? sample_.period : wait.end - wait.woken;
        sample_.has_waker = waker != nullptr;
        if (waker != nullptr)
            sample_.waker = *waker;
        writer_.add_sample(sample_);
    }
    starts_.erase(wait.id);
    if (waker != nullptr)
        wakers_.erase(key);
    return true;
}

} // namespace cctrace
