// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "push/requests.hpp"
#include "push/server.hpp"
#include "record/segment_sink.hpp"

#include <condition_variable>
#include <deque>
#include <set>

namespace cctrace {

struct PushPlan {
    Endpoint endpoint;
    Labels labels;
};

/// Sends segments from a thread of its own, so that the recording never waits for the server.
class Pusher final : public SegmentSink {
public:
    /// It borrows the watchdog. Throws Error.
    Pusher(PushPlan plan, const Watchdog& watchdog);
    ~Pusher() override;

    std::string label() override;
    void notice(const Thread& thread) override;
    std::vector<int> sources() override { return {newcomers_arrived_.fd()}; }
    Nanoseconds attend(Nanoseconds now) override;
    void take(const SharedSegment& segment) override;
    std::string finish() override;

private:
    using Clock = std::chrono::steady_clock;

    struct Waiting {
        SharedSegment segment;
        Processes processes;
    };

    struct Queued {
        PushRequest request;
        Clock::time_point since;
    };

    void look_up_newcomers();
    void run();
    void encode(const Waiting& waiting);
    void send_first();
    void drop_first(std::string_view why);

    PushPlan plan_;
    const Watchdog& watchdog_;
    Mailbox<std::set<std::uint32_t>> newcomers_;
    Doorbell newcomers_arrived_;
    /// Those seen lately, and before that. A segment's threads are noticed again now and then.
    std::array<Processes, 2> processes_;
    Nanoseconds aged_at_ = 0;

    std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<Waiting> waiting_;
    std::uint64_t dropped_segments_ = 0;
    bool is_ending_ = false;
    std::atomic<bool> cancelled_ = false;
    Doorbell ended_;

    // The thread's, until it has ended.
    Server server_;
    std::deque<Queued> queue_;
    std::uint64_t queued_bytes_ = 0;
    Clock::duration pause_{};
    Clock::time_point next_try_;
    std::uint64_t sent_ = 0;
    std::uint64_t dropped_ = 0;
    Clock::time_point quiet_until_;
    std::thread thread_;
};

} // namespace cctrace
