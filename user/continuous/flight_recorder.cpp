// SPDX-License-Identifier: GPL-2.0-only
#include "continuous/flight_recorder.hpp"

#include "continuous/excerpt.hpp"
#include "record/recorder.hpp"

#include <sys/signalfd.h>

namespace cctrace {
namespace {

using namespace std::chrono_literals;

/// What a file has of the time after its trigger.
constexpr Nanoseconds sequel = 1'000'000'000;
/// A trigger can be heard of this much later than it came.
constexpr Nanoseconds slack = 2'000'000'000;
constexpr std::uint64_t most_bytes = 128 << 20;
constexpr std::size_t most_marks = 8;

} // namespace

FlightRecorder::FlightRecorder(Destination& destination, std::chrono::nanoseconds past, bool quiet)
    : destination_(destination), past_(past.count()), quiet_(quiet)
{
    const sigset_t set = mask_signals(SIG_BLOCK, {SIGUSR2});
    signals_ = UniqueFd(::signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK));
    if (!signals_)
        throw Error("cannot make a signalfd: {}", error_text());
}

std::chrono::nanoseconds FlightRecorder::segment_length(std::chrono::nanoseconds past)
{
    return std::max<std::chrono::nanoseconds>(past / 10, 500ms);
}

std::string FlightRecorder::label()
{
    return fmt::format("memory; the last {} go to {} at a trigger or 'kill -USR2 {}'",
                       format_duration(past_), destination_.label(), ::getpid());
}

void FlightRecorder::notice(const Sample& sample, const Event& event)
{
    const bool is_span = event.kind == EventKind::span;
    if (!is_span && !event.name.starts_with(trigger_prefix))
        return;
    seen_.post([&](Seen& seen) {
        if (seen.count++ != 0)
            return;
        seen.first = is_span ? Trigger{sample.time + sample.period,
                                       fmt::format("{}, which took {}", event.name,
                                                   format_duration(sample.period))}
                             : Trigger{sample.time, event.name.substr(trigger_prefix.size())};
        triggered_.ring();
    });
}

void FlightRecorder::take_triggers(Nanoseconds now)
{
    triggered_.answer();
    if (const Seen seen = seen_.take(); seen.first)
        add(*seen.first, seen.count, event_limit_);
    for (signalfd_siginfo info{}; ::read(signals_.get(), &info, sizeof info) == sizeof info;)
        add({now, "SIGUSR2"}, 1, signal_limit_);
}

void FlightRecorder::add(const Trigger& trigger, std::uint64_t count, TriggerLimit& limit)
{
    triggers_ += count;
    if (!pending_ && !limit.allows(trigger.time)) {
        if (std::exchange(ignored_, ignored_ + count) == 0)
            warn("triggers come too often; from now on, one a minute gets a file");
        return;
    }
    if (!pending_)
        pending_ = Dump{.triggers = {}, .due = trigger.time + sequel};
    pending_->more += count;
    if (pending_->triggers.size() < most_marks) {
        pending_->triggers.push_back(trigger);
        --pending_->more;
    }
}

Nanoseconds FlightRecorder::attend(Nanoseconds now)
{
    take_triggers(now);
    return pending_ && !is_writing() ? pending_->due : UINT64_MAX;
}

void FlightRecorder::take(const SharedSegment& segment)
{
    bytes_ += segments_.emplace_back(segment)->bytes.size();
    const Nanoseconds now = segment->range.end;
    const Nanoseconds moment = pending_ ? pending_->triggers.front().time : now;
    while (segments_.size() > 1 &&
           (segments_.front()->range.end + past_ + slack < moment || bytes_ > most_bytes)) {
        bytes_ -= segments_.front()->bytes.size();
        segments_.pop_front();
    }
    if (pending_ && now >= pending_->due && !is_writing())
        begin_writing(*std::exchange(pending_, {}));
}

bool FlightRecorder::is_writing() const
{
    return writing_.valid() && writing_.wait_for(0s) != std::future_status::ready;
}

void FlightRecorder::begin_writing(Dump dump)
{
    collect_result();
    const Nanoseconds moment = dump.triggers.front().time;
    std::vector<SharedSegment> segments;
    for (const SharedSegment& segment : segments_) {
        if (segment->range.end + past_ > moment || segment == segments_.back())
            segments.push_back(segment);
    }

    std::vector<std::string> notes;
    if (segments.front()->number != 1 && segments.front()->range.begin + past_ > moment)
        notes.push_back(fmt::format("Less than the last {} fitted in {} of memory.",
                                    format_duration(past_), format_size(most_bytes)));
    if (dump.more != 0)
        notes.push_back(fmt::format("{} came in this file's time and are not marked.",
                                    format_count(dump.more, "more trigger")));
    if (ignored_ != 0)
        notes.push_back(fmt::format("So far {} came too often to get a file.",
                                    format_count(ignored_, "trigger")));

    writing_ = std::async(std::launch::async, [=, this]() -> std::optional<std::string> {
        try {
            const std::string file = write_excerpt(destination_, segments, dump.triggers, notes);
            if (!quiet_)
                say(fmt::format("Wrote {} for {}\n", file, escape(dump.triggers.front().cause)));
            return file;
        } catch (const Error& error) {
            warn(error.what());
            return std::nullopt;
        }
    });
}

void FlightRecorder::collect_result()
{
    if (!writing_.valid())
        return;
    if (const auto file = writing_.get())
        files_.add(*file);
    else
        ++failures_;
}

std::string FlightRecorder::finish()
{
    const Nanoseconds end = segments_.back()->range.end;
    take_triggers(end);
    if (pending_)
        begin_writing(*std::exchange(pending_, {}));
    else if (triggers_ == 0)
        begin_writing({.triggers = {{end, "the end of the recording"}}});
    collect_result();
    if (failures_ != 0)
        throw Error("{} could not be written", format_count(failures_, "file"));
    return fmt::format("{:<12}{}, in {}; {} came too often to get one\n",
                       "Triggers:", format_count(triggers_), format_count(files_.count(), "file"),
                       format_count(ignored_));
}

} // namespace cctrace
