// SPDX-License-Identifier: GPL-2.0-only
#include "recording/segment_writer.hpp"

namespace cctrace {

SegmentWriter::SegmentWriter(const Known& known, WriteBytes output, const Header& header)
    : known_(known), writer_(std::move(output), header)
{
    for (const Event& event : known.events)
        writer_.add_event(event);
}

void SegmentWriter::add_sample(Sample sample)
{
    sample.thread = copy_thread(sample.thread);
    sample.chain = {copy(sample.chain.kernel), copy(sample.chain.user)};
    if (Waker& waker = sample.waker; sample.has_waker) {
        waker.thread = copy_thread(waker.thread);
        waker.chain = {copy(waker.chain.kernel), copy(waker.chain.user)};
    }
    writer_.add_sample(sample);
    ++samples_;
}

void SegmentWriter::add_thread_times(ThreadTimes times)
{
    times.thread = copy_thread(times.thread);
    writer_.add_thread_times(times);
}

void SegmentWriter::add_short_spans(ShortSpans spans)
{
    spans.thread = copy_thread(spans.thread);
    writer_.add_short_spans(spans);
}

void SegmentWriter::update_file(FileId id, const File& file)
{
    if (const FileId* copy = find_in(files_, id))
        writer_.update_file(*copy, file);
}

void SegmentWriter::resolve(std::uint64_t cookie, const HalfChain& result)
{
    if (const std::uint64_t* own = find_in(cookies_, cookie))
        writer_.resolve(*own, copy(result));
}

std::vector<LocationId> SegmentWriter::take_stopping_points()
{
    std::vector<LocationId> locations = writer_.take_stopping_points();
    for (LocationId& location : locations)
        location = originals_[location];
    return locations;
}

void SegmentWriter::set_progress(Progress progress)
{
    recount(progress, samples_);
    writer_.set_progress(progress);
}

HalfChain SegmentWriter::copy(HalfChain half)
{
    if (half.ending == Ending::DEFERRED) {
        const HalfChain* const result = find_in(known_.results, half.cookie);
        if (result == nullptr)
            return {empty_stack, Ending::DEFERRED,
                    cookies_.try_emplace(half.cookie, cookies_.size() + 1).first->second};
        half = *result;
    }
    return {stacks_.copy(half.stack, known_.stacks, writer_,
                         [this](LocationId id) { return copy_location(id); }),
            half.ending};
}

LocationId SegmentWriter::copy_location(LocationId id)
{
    if (const LocationId* copy = find_in(locations_, id))
        return *copy;

    const Known::Code& code = known_.code.at(id);
    Location location = code.location;
    if (!files_.contains(location.file))
        files_[location.file] = writer_.add_file(known_.files.at(location.file));
    location.file = files_[location.file];

    const LocationId copy = locations_[id] = writer_.add_location(location);
    originals_.push_back(id);
    if (code.name)
        writer_.name(copy, *code.name);
    for (const LaterName& later : code.renames)
        writer_.rename(copy, later);
    if (!code.rule.empty())
        writer_.note_rule(copy, code.rule);
    if (code.verdict != CodeVerdict::none)
        writer_.judge(copy, code.verdict);
    return copy;
}

/// A thread that was forgotten comes back with another id.
ThreadId SegmentWriter::copy_thread(ThreadId id)
{
    if (const ThreadId* copy = find_in(threads_, id))
        return *copy;
    const auto [entry, is_new] = thread_ids_.try_emplace(known_.threads.at(id));
    if (is_new)
        entry->second = writer_.add_thread(entry->first);
    return threads_[id] = entry->second;
}

} // namespace cctrace
