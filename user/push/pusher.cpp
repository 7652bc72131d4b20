// SPDX-License-Identifier: GPL-2.0-only
#include "push/pusher.hpp"

#include "base/text.hpp"

#include <poll.h>

#include <random>

namespace cctrace {
namespace {

using namespace std::chrono_literals;
using Outcome = Server::Reply::Outcome;

constexpr std::uint64_t most_queued_bytes = 16 << 20;
/// Likewise for the segments that come while the server keeps the thread waiting.
constexpr std::uint64_t most_waiting_bytes = 32 << 20;
/// Pyroscope refuses what began over an hour ago, and a segment lasts up to half of that.
constexpr auto longest_wait = 30min;
constexpr auto shortest_pause = 500ms;
constexpr auto longest_pause = 60s;
constexpr auto last_chance = 3s;
constexpr Nanoseconds memory_of_processes = 10'000'000'000;

} // namespace

Pusher::Pusher(PushPlan plan, const Watchdog& watchdog)
    : plan_(std::move(plan)), watchdog_(watchdog), server_(plan_.endpoint),
      thread_([this] { run(); })
{
}

Pusher::~Pusher()
{
    {
        const std::scoped_lock lock(mutex_);
        is_ending_ = cancelled_ = true;
    }
    changed_.notify_one();
    if (thread_.joinable())
        thread_.join();
}

std::string Pusher::label()
{
    return plan_.endpoint.url.substr(0, plan_.endpoint.url.rfind("/push."));
}

void Pusher::notice(const Thread& thread)
{
    newcomers_.post([&](auto& pids) { pids.insert(thread.pid); });
    newcomers_arrived_.ring();
}

Nanoseconds Pusher::attend(Nanoseconds)
{
    look_up_newcomers();
    return UINT64_MAX;
}

void Pusher::look_up_newcomers()
{
    newcomers_arrived_.answer();
    for (const std::uint32_t pid : newcomers_.take()) {
        if (Process process = Process::find(pid); !process.cgroup.empty())
            processes_[0][pid] = std::move(process);
    }
}

void Pusher::take(const SharedSegment& segment)
{
    look_up_newcomers();
    Processes processes = processes_[0];
    processes.insert(processes_[1].begin(), processes_[1].end());
    if (segment->range.end - aged_at_ >= memory_of_processes) {
        processes_[1] = std::exchange(processes_[0], {});
        aged_at_ = segment->range.end;
    }

    const std::scoped_lock lock(mutex_);
    std::uint64_t bytes = 0;
    for (const Waiting& waiting : waiting_)
        bytes += waiting.segment->bytes.size();
    if (bytes < most_waiting_bytes)
        waiting_.push_back({segment, std::move(processes)});
    else
        ++dropped_segments_;
    changed_.notify_one();
}

void Pusher::run()
{
    ::pthread_setname_np(::pthread_self(), "cctrace-push");
    for (bool was_ending = false; !was_ending || (!queue_.empty() && !cancelled_);) {
        std::unique_lock lock(mutex_);
        const auto has_news = [&] {
            return !waiting_.empty() || is_ending_ != was_ending || cancelled_;
        };
        if (queue_.empty())
            changed_.wait(lock, has_news);
        else
            changed_.wait_until(lock, next_try_, has_news);
        const std::deque<Waiting> waiting = std::exchange(waiting_, {});
        if (std::exchange(was_ending, is_ending_) != is_ending_) {
            pause_ = {};
            next_try_ = {};
        }
        lock.unlock();

        std::ranges::for_each(waiting, std::bind_front(&Pusher::encode, this));
        while (!queue_.empty() && (queued_bytes_ > most_queued_bytes ||
                                   Clock::now() - queue_.front().since > longest_wait))
            drop_first("the queue is full, or they are too old");
        if (!queue_.empty() && Clock::now() >= next_try_ && !cancelled_)
            send_first();
    }
    for (const Queued& left : queue_)
        dropped_ += left.request.samples;
    ended_.ring();
}

void Pusher::encode(const Waiting& waiting)
{
    try {
        const Segment& segment = *waiting.segment;
        for (PushRequest& request :
             make_requests(segment.open(), segment.began, waiting.processes, plan_.labels)) {
            queued_bytes_ += request.body.size();
            queue_.push_back({std::move(request), Clock::now()});
        }
    } catch (const std::exception& error) {
        warn(fmt::format("cannot push a segment: {}", error.what()));
        const std::scoped_lock lock(mutex_);
        ++dropped_segments_;
    }
}

void Pusher::send_first()
{
    const Server::Reply reply = server_.post(queue_.front().request.body, cancelled_);
    if (reply.outcome == Outcome::try_again) {
        if (pause_ == 0s && !cancelled_)
            warn(fmt::format("cannot push to {}, and will try again: {}", label(), reply.problem));
        // A fleet must not come back all at once.
        std::random_device random;
        pause_ = std::clamp<Clock::duration>(2 * pause_, shortest_pause, longest_pause);
        next_try_ =
            Clock::now() + std::max<Clock::duration>(
                               pause_ + pause_ * (random() % 256) / 1024,
                               std::min<std::chrono::seconds>(reply.retry_after, longest_wait));
        return;
    }
    pause_ = {};
    if (reply.outcome == Outcome::refused)
        return drop_first(reply.problem);
    sent_ += queue_.front().request.samples;
    queued_bytes_ -= queue_.front().request.body.size();
    queue_.pop_front();
}

void Pusher::drop_first(std::string_view why)
{
    dropped_ += queue_.front().request.samples;
    queued_bytes_ -= queue_.front().request.body.size();
    queue_.pop_front();
    if (Clock::now() >= quiet_until_) {
        warn(fmt::format("{} so far did not get to {}: {}", format_count(dropped_, "sample"),
                         label(), why));
        quiet_until_ = Clock::now() + longest_pause;
    }
}

std::string Pusher::finish()
{
    {
        const std::scoped_lock lock(mutex_);
        is_ending_ = true;
    }
    changed_.notify_one();
    const auto deadline = Clock::now() + last_chance;
    for (pollfd end{ended_.fd(), POLLIN, 0}; ::poll(&end, 1, 50) <= 0;) {
        if (Clock::now() >= deadline || watchdog_.has_passed(Watchdog::for_walks)) {
            const std::scoped_lock lock(mutex_);
            cancelled_ = true;
            changed_.notify_one();
        }
    }
    thread_.join();
    return fmt::format(
        "{:<12}{} to {}; dropped {}{}\n", "Pushed:", format_count(sent_, "sample"), label(),
        format_count(dropped_),
        dropped_segments_ == 0 ? "" : " and " + format_count(dropped_segments_, "whole segment"));
}

} // namespace cctrace
