// SPDX-License-Identifier: GPL-2.0-only
#include "record/segmented_output.hpp"

#include "record/waits.hpp"

#include <fmt/format.h>
#include <malloc.h>
#include <poll.h>

#include <random>

namespace cctrace {
namespace {

/// A segment does not wait longer for a file that is slow to read, and goes without its names.
constexpr int naming_ms = 2000;
/// A segment that is held in memory ends at this size.
constexpr std::uint64_t largest_in_memory = 16 << 20;

/// Forgetting visits all that is known, and the module then describes interpreted code again.
/// So it is done at every third cut, within limits, unless segments are ending for their size.
Nanoseconds forgetting_interval(const SegmentPlan& plan, bool is_full)
{
    constexpr Nanoseconds shortest = 2'000'000'000, longest = 30'000'000'000;
    if (is_full || !plan.length)
        return shortest;
    const Nanoseconds length = std::min<Nanoseconds>(plan.length->count(), longest);
    return std::clamp(length * 5 / 2, shortest, longest);
}

Header in_new_series(Header header)
{
    std::random_device random;
    header.series = fmt::format("{:08x}{:08x}", random(), random());
    return header;
}

} // namespace

SegmentedOutput::SegmentedOutput(const SegmentPlan& plan, Destination& destination, Header header,
                                 const Session& session)
    : plan_(plan), session_(session), sinks_(plan.make_sinks(destination, session.watchdog)),
      keeps_bytes_(std::ranges::any_of(sinks_, &SegmentSink::wants_bytes)),
      segmenter_(in_new_series(std::move(header)), *this)
{
}

std::string SegmentedOutput::label()
{
    std::vector<std::string> labels;
    std::ranges::transform(sinks_, std::back_inserter(labels), &SegmentSink::label);
    return fmt::to_string(fmt::join(labels, " and "));
}

void SegmentedOutput::start()
{
    std::ranges::for_each(sinks_, &SegmentSink::start);
}

std::vector<int> SegmentedOutput::sources()
{
    std::vector<int> all{too_large_.fd()};
    for (const auto& sink : sinks_)
        std::ranges::copy(sink->sources(), std::back_inserter(all));
    return all;
}

WriteBytes SegmentedOutput::open_segment(Header& header)
{
    const auto now = std::chrono::system_clock::now();
    header.unix_time = std::chrono::system_clock::to_time_t(now);
    const auto segment =
        open_.emplace_back(std::make_shared<Segment>(Segment{++segments_, header, now}));
    return [this, segment, size = std::uint64_t{0}](std::span<const std::byte> bytes) mutable {
        return write(*segment, size, bytes);
    };
}

Written SegmentedOutput::write(Segment& segment, std::uint64_t& size,
                               std::span<const std::byte> bytes)
{
    for (const auto& sink : sinks_) {
        if (const Written written = sink->write(segment.number, bytes); written.error != 0)
            return written;
    }
    if (keeps_bytes_)
        segment.bytes.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    size += bytes.size();
    if ((size >= plan_.size || segment.bytes.size() >= largest_in_memory) &&
        segment.number > full_) {
        full_ = segment.number;
        too_large_.ring();
    }
    return {bytes.size(), 0};
}

void SegmentedOutput::notice(const Thread& thread)
{
    for (const auto& sink : sinks_)
        sink->notice(thread);
}

void SegmentedOutput::notice(const Sample& sample, const Event& event)
{
    for (const auto& sink : sinks_)
        sink->notice(sample, event);
}

Nanoseconds SegmentedOutput::attend(Pipeline& pipeline, const Progress& progress)
{
    const auto schedule = [&](Nanoseconds from) {
        due_ = plan_.length ? from + plan_.length->count() : UINT64_MAX;
    };
    if (begin_ == 0)
        schedule(forgot_ = begin_ = progress.begin);
    too_large_.answer();
    Nanoseconds due = due_;
    for (const auto& sink : sinks_)
        due = std::min(due, sink->attend(progress.end));
    if (progress.end < due && full_ != segments_)
        return due;

    // Segments keep their rhythm, unless they have fallen far behind it.
    const bool is_on_time = progress.end >= due_ && progress.end - due_ < (due_ - begin_) / 2;
    cut(pipeline, progress);
    schedule(is_on_time ? due_ : begin_);
    return 0;
}

void SegmentedOutput::cut(Pipeline& pipeline, const Progress& progress)
{
    const Nanoseconds interval = forgetting_interval(plan_, full_ == segments_);
    if (!pipeline.call([&](Transcriber&) { begin_ = segmenter_.cut(progress); }))
        return;
    command([this] { session_.control.checkpoint(begin_); });
    await_names(pipeline);

    Progress closed;
    if (!pipeline.call([&](Transcriber& transcriber) {
            transcriber.write_sums();
            closed = segmenter_.close_previous().progress;
        }))
        return;
    hand_over({closed.begin, closed.end});
    if (begin_ - forgot_ >= interval)
        forget(pipeline);
}

/// Cutting a chain makes a new stopping point, whose rule takes a second round.
void SegmentedOutput::await_names(Pipeline& pipeline)
{
    for (int round = 0; round < 2 && pipeline.call([](Transcriber&) {}); ++round) {
        session_.namer.catch_up();
        const auto idle = session_.namer.thread().when_idle();
        std::array<pollfd, 2> sources{
            {{idle->fd(), POLLIN, 0}, {session_.watchdog.fd(), POLLIN, 0}}};
        ::poll(sources.data(), sources.size(), naming_ms);
        if (sources[0].revents == 0 &&
            (sources[1].revents == 0 || ::poll(sources.data(), 1, naming_ms / 4) <= 0))
            return;
    }
}

void SegmentedOutput::forget(Pipeline& pipeline)
{
    forgot_ = begin_;
    pipeline.call([this](Transcriber& transcriber) {
        transcriber.frames().forget(
            segmenter_.forget([&](Keeper& keeper) { transcriber.let_go(keeper); }));
    });
    command([this] { session_.control.forget(); });
    ::malloc_trim(0);
}

void SegmentedOutput::command(const std::function<void()>& command) const
{
    run_command(session_.watchdog, Watchdog::for_walks, session_.device, command);
}

void SegmentedOutput::hand_over(const TimeRange& range)
{
    const std::shared_ptr<Segment> segment = std::move(open_.front());
    open_.pop_front();
    segment->range = range;
    for (const auto& sink : sinks_)
        sink->take(segment);
}

std::string SegmentedOutput::finish()
{
    segmenter_.finish();
    const Progress progress = segmenter_.summary().progress;
    hand_over({std::max(begin_, progress.begin), progress.end});
    std::string text;
    for (const auto& sink : sinks_)
        text += sink->finish();
    return text;
}

} // namespace cctrace
