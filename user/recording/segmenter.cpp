// SPDX-License-Identifier: GPL-2.0-only
#include "recording/segmenter.hpp"

#include "base/error.hpp"
#include "recording/wait_parts.hpp"

#include <utility>

namespace cctrace {
namespace {

StackId intern(StackTree& tree, std::span<const LocationId> innermost_first)
{
    auto [stack, missing] = tree.find(innermost_first);
    while (missing != 0)
        stack = tree.add(stack, innermost_first[--missing]);
    return stack;
}

/// Returns the keys that it has erased, in order.
std::vector<std::uint32_t> keep_only(auto& map, const FlatSet& kept)
{
    std::vector<std::uint32_t> erased;
    for (const auto& entry : map) {
        if (!kept.contains(entry.first))
            erased.push_back(entry.first);
    }
    for (const std::uint32_t key : erased)
        map.erase(key);
    std::ranges::sort(erased);
    return erased;
}

} // namespace

/// Marks what is in use, and moves those stacks to a new tree.
class Segmenter::Sweep final : public Keeper {
public:
    explicit Sweep(Known& known) : known_(known) { locations_.reserve(known.code.size()); }

    void keep(Chain& chain) override
    {
        keep(chain.kernel);
        keep(chain.user);
    }
    void keep_file(FileId file) override { files_.insert(file); }
    void keep_location(LocationId location) override
    {
        if (locations_.insert(location).second)
            keep_file(known_.code.at(location).location.file);
    }
    void keep_thread(ThreadId thread) override { threads_.insert(thread); }

    /// A result can be read before its samples, so the latest stay.
    Forgotten finish(Nanoseconds segment_begin, const std::vector<std::uint64_t>& latest_cookies) &&
    {
        FlatMap<HalfChain> results;
        for (const std::uint64_t cookie : latest_cookies)
            keep(results[cookie] = known_.results.at(cookie));
        known_.results = std::move(results);
        known_.stacks = std::move(stacks_);
        keep_only(known_.threads, threads_);
        Forgotten forgotten{keep_only(known_.files, files_), keep_only(known_.code, locations_)};
        for (auto& [id, code] : known_.code) {
            while (code.renames.size() > 1 && code.renames[1].since <= segment_begin)
                code.renames.erase(code.renames.begin());
        }
        return forgotten;
    }

private:
    void keep(HalfChain& half)
    {
        if (half.ending == Ending::DEFERRED && known_.results.contains(half.cookie))
            half = known_.results[half.cookie];
        frames_.clear();
        for (StackId node = half.stack; node != empty_stack; node = known_.stacks[node].callers)
            keep_location(frames_.emplace_back(known_.stacks[node].location));
        half.stack = intern(stacks_, frames_);
    }

    Known& known_;
    StackTree stacks_;
    std::vector<LocationId> frames_;
    FlatSet files_;
    FlatSet locations_;
    FlatSet threads_;
};

Segmenter::Segmenter(Header header, Listener& listener)
    : header_(std::move(header)), listener_(listener), current_(open_segment())
{
}

std::unique_ptr<SegmentWriter> Segmenter::open_segment()
{
    Header header = header_;
    WriteBytes output = listener_.open_segment(header);
    return std::make_unique<SegmentWriter>(known_, std::move(output), header);
}

void Segmenter::for_open_segments(const auto& visit)
{
    if (previous_)
        visit(*previous_);
    visit(*current_);
}

SegmentWriter& Segmenter::segment_at(Nanoseconds time)
{
    return previous_ && time < at_cut_.end ? *previous_ : *current_;
}

Progress Segmenter::progress_since_cut() const
{
    Progress since = progress_;
    since.begin = std::max(since.begin, at_cut_.end);
    since.end = std::max(since.begin, since.end);
    for (const auto& [name, before] : at_cut_.counters)
        since.counters[name] -= std::min(since.counters[name], before);
    return since;
}

Nanoseconds Segmenter::cut(const Progress& progress)
{
    auto next = open_segment();
    latest_cookies_.clear();
    progress_ = progress;
    progress_.end = std::max(progress.end, latest_ + 1);
    of_previous_ = progress_since_cut();
    at_cut_ = progress_;
    previous_ = std::exchange(current_, std::move(next));
    return at_cut_.end;
}

Summary Segmenter::close_previous()
{
    previous_->set_progress(of_previous_);
    previous_->writer().finish();
    Summary summary = previous_->writer().summary();
    closed_.add(summary);
    previous_.reset();
    return summary;
}

Forgotten Segmenter::forget(const std::function<void(Keeper&)>& mark)
{
    Sweep sweep(known_);
    mark(sweep);
    current_->forget_stacks();
    return std::move(sweep).finish(at_cut_.end, std::exchange(latest_cookies_, {}));
}

std::size_t Segmenter::known() const
{
    return known_.files.size() + known_.code.size() + known_.threads.size() + known_.stacks.size() +
           known_.results.size();
}

EventId Segmenter::add_event(const Event& event)
{
    known_.events.push_back(event);
    for_open_segments([&](SegmentWriter& segment) { segment.add_event(event); });
    return known_.events.size() - 1;
}

FileId Segmenter::add_file(const File& file)
{
    known_.files[next_file_] = file;
    return next_file_++;
}

LocationId Segmenter::add_location(const Location& location)
{
    known_.code[next_location_] = {location};
    return next_location_++;
}

ThreadId Segmenter::add_thread(const Thread& thread)
{
    listener_.notice(thread);
    known_.threads[next_thread_] = thread;
    return next_thread_++;
}

void Segmenter::update_file(FileId id, const File& file)
{
    if (const auto found = known_.files.find(id); found != known_.files.end())
        found->second = file;
    for_open_segments([&](SegmentWriter& segment) { segment.update_file(id, file); });
}

StackId Segmenter::intern_stack(std::span<const LocationId> innermost_first)
{
    return intern(known_.stacks, innermost_first);
}

void Segmenter::add_sample(const Sample& sample)
{
    const Event& event = known_.events[sample.event];
    const Nanoseconds end = sample.time + (has_duration(event.kind) ? sample.period : 0);
    latest_ = std::max(latest_, end);
    listener_.notice(sample, event);
    if (event.kind != EventKind::off_cpu)
        return segment_at(end).add_sample(sample);

    Sample wait = sample;
    if (previous_ && wait.time < at_cut_.end && at_cut_.end < end)
        current_->add_sample(split_wait(wait, at_cut_.end));
    segment_at(wait.time).add_sample(wait);
}

void Segmenter::resolve(std::uint64_t cookie, const HalfChain& result)
{
    if (!known_.results.try_emplace(cookie, result).second)
        return;
    latest_cookies_.push_back(cookie);
    for_open_segments([&](SegmentWriter& segment) { segment.resolve(cookie, result); });
}

void Segmenter::update_code(LocationId id, const auto& remember, const auto& tell)
{
    if (const auto found = known_.code.find(id); found != known_.code.end())
        remember(found->second);
    for_open_segments([&](SegmentWriter& segment) { segment.update_code(id, tell); });
}

void Segmenter::name(LocationId location, const CodeName& name)
{
    update_code(
        location, [&](Known::Code& code) { code.name = name; },
        [&](Sink& sink, LocationId id) { sink.name(id, name); });
}

void Segmenter::rename(LocationId location, const LaterName& later)
{
    update_code(
        location, [&](Known::Code& code) { code.renames.push_back(later); },
        [&](Sink& sink, LocationId id) { sink.rename(id, later); });
}

void Segmenter::note_rule(LocationId location, std::string_view rule)
{
    update_code(
        location, [&](Known::Code& code) { code.rule = rule; },
        [&](Sink& sink, LocationId id) { sink.note_rule(id, rule); });
}

void Segmenter::judge(LocationId location, CodeVerdict verdict)
{
    update_code(
        location, [&](Known::Code& code) { code.verdict = combined(code.verdict, verdict); },
        [&](Sink& sink, LocationId id) { sink.judge(id, verdict); });
}

void Segmenter::add_thread_times(const ThreadTimes& times)
{
    segment_at(times.begin).add_thread_times(times);
}

void Segmenter::add_short_spans(const ShortSpans& spans)
{
    segment_at(0).add_short_spans(spans);
}

void Segmenter::add_growth(const Growth&)
{
    throw Error("a recording in segments cannot hold leaks");
}

void Segmenter::flush()
{
    if (previous_)
        previous_->set_progress(of_previous_);
    current_->set_progress(progress_since_cut());
    for_open_segments([](SegmentWriter& segment) { segment.writer().flush(); });
}

void Segmenter::finish()
{
    current_->set_progress(progress_since_cut());
    current_->writer().finish();
}

std::vector<LocationId> Segmenter::take_stopping_points()
{
    std::vector<LocationId> points;
    for_open_segments([&](SegmentWriter& segment) {
        for (const LocationId id : segment.take_stopping_points()) {
            const auto found = known_.code.find(id);
            if (found != known_.code.end() && !std::exchange(found->second.is_stopping_point, true))
                points.push_back(id);
        }
    });
    return points;
}

Summary Segmenter::summary() const
{
    Summary summary = closed_;
    if (previous_)
        summary.add(previous_->writer().summary());
    summary.add(current_->writer().summary());
    summary.progress = progress_;
    return summary;
}

} // namespace cctrace
