// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/flat_map.hpp"
#include "recording/sink.hpp"

#include <uapi/cctrace.h>

#include <vector>

namespace cctrace {

/// Makes one sample of a wait, its chain and its waker, which may each come from another ring and
/// in any order. For one thread.
class WaitJoiner {
public:
    explicit WaitJoiner(Sink& sink) : sink_(sink) {}

    /// The recording's event for waits.
    void set_event(EventId event) { sample_.event = event; }

    void add_chain(std::uint64_t id, const Chain& chain, std::uint32_t cpu);
    void add_waker(std::uint64_t id, Nanoseconds time, const Waker& waker);
    void add_wait(const cctrace_wait& wait, ThreadId thread, std::uint32_t cpu);

    /// Call it each time that every ring has been read. The parts of a wait are written before it,
    /// so one that has not come by the end of the pass after the wait's own never will.
    void end_pass();

    void keep(Keeper& keeper);

private:
    struct Start {
        Chain chain;
        std::uint32_t cpu = 0;
    };

    struct Wakeup {
        Nanoseconds time = 0;
        Waker waker;
    };

    struct Wait {
        cctrace_wait record;
        ThreadId thread;
        std::uint32_t cpu;
    };

    bool join(const cctrace_wait& wait, ThreadId thread, std::uint32_t cpu, bool last_chance);

    void forget(std::uint64_t id);

    Sink& sink_;
    Sample sample_;
    FlatMap<Start> starts_;
    FlatMap<Wakeup> wakeups_;
    std::vector<Wait> of_this_pass_;
    std::vector<Wait> of_last_pass_;
    /// Split waits that have ended in this pass and the last. Earlier parts may still come.
    std::array<std::vector<std::uint64_t>, 2> ended_;
};

} // namespace cctrace
