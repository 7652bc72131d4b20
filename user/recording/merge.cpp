// SPDX-License-Identifier: GPL-2.0-only
#include "recording/merge.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "recording/stack_copier.hpp"
#include "recording/wait_parts.hpp"
#include "recording/writer.hpp"

#include <optional>

namespace cctrace {
namespace {

/// Gives equal definitions one id.
template <typename Key>
class Ids {
public:
    std::uint32_t get(Key key, const auto& add)
    {
        const auto [entry, is_new] = ids_.try_emplace(std::move(key));
        if (is_new)
            entry->second = add();
        return entry->second;
    }

private:
    std::map<Key, std::uint32_t> ids_;
};

class Merger {
public:
    Merger(Sink& sink, const ThreadTest& wanted) : sink_(sink), wanted_(wanted) {}

    void add(const Recording& part, const TimeRange& range)
    {
        const bool follows = !series_.empty() && part.header().series == series_;
        series_ = part.header().series;
        const Nanoseconds covered =
            std::exchange(covered_, follows ? std::max(covered_, range.end) : range.end);
        from_ = follows ? covered : 0;
        if (follows && range.end <= covered && range.begin < covered)
            return;

        part_ = &part;
        stacks_ = {};
        events_.clear();
        for (const Event& event : part.events())
            events_.push_back(event_ids_.get({event.name, event.kind, event.format, event.every},
                                             [&] { return sink_.add_event(event); }));
        threads_.assign(part.threads().size(), std::nullopt);
        locations_.assign(part.locations().size(), std::nullopt);

        earlier_waits_ = std::exchange(open_waits_, {});
        part.for_each_sample([this](const Sample& sample) { add(sample); });
        write_all(earlier_waits_);
        add_totals(range);
    }

    void finish()
    {
        write_all(open_waits_);
        recount(progress_, samples_);
        sink_.set_progress(progress_);
    }

private:
    /// Waits that reach the end of a part, by thread.
    using Waits = std::map<std::uint32_t, Sample>;

    [[nodiscard]] bool is_wanted(ThreadId thread) const
    {
        return !wanted_ || wanted_(part_->threads()[thread]);
    }

    void add(Sample sample)
    {
        const EventKind kind = part_->events()[sample.event].kind;
        const bool is_wait = kind == EventKind::off_cpu;
        const Nanoseconds end = sample.time + (has_duration(kind) ? sample.period : 0);
        if ((is_wait ? end <= from_ && sample.time < from_ : end < from_) ||
            !is_wanted(sample.thread))
            return;
        if (is_wait && sample.time < from_)
            sample = split_wait(sample, from_);

        const std::uint32_t tid = part_->threads()[sample.thread].tid;
        sample.event = events_[sample.event];
        sample.thread = copy_thread(sample.thread);
        copy(sample.chain);
        if (sample.has_waker) {
            sample.waker.thread = copy_thread(sample.waker.thread);
            copy(sample.waker.chain);
        }
        if (!is_wait || tid == 0)
            return write(sample);

        sample.fields = {};
        if (const auto earlier = earlier_waits_.find(tid);
            sample.time == from_ && earlier != earlier_waits_.end() &&
            earlier->second.time + earlier->second.period == from_) {
            join_waits(earlier->second, sample);
            sample = earlier_waits_.extract(earlier).mapped();
        }
        if (end != covered_ || !open_waits_.try_emplace(tid, sample).second)
            write(sample);
    }

    void write(const Sample& sample)
    {
        sink_.add_sample(sample);
        ++samples_;
    }

    void write_all(Waits& waits)
    {
        for (const auto& wait : std::exchange(waits, {}))
            write(wait.second);
    }

    /// Only threads' totals have times, by which those that an earlier part had can be told.
    void add_totals(const TimeRange& range)
    {
        const bool overlaps = range.begin < from_;
        for (ThreadTimes times : part_->thread_times()) {
            if (is_wanted(times.thread) && !(overlaps && times.begin < from_)) {
                times.thread = copy_thread(times.thread);
                sink_.add_thread_times(times);
            }
        }
        for (ShortSpans spans : part_->short_spans()) {
            if (is_wanted(spans.thread) && !overlaps) {
                spans.event = events_[spans.event];
                spans.thread = copy_thread(spans.thread);
                sink_.add_short_spans(spans);
            }
        }
        progress_.begin = std::min(progress_.begin, range.begin);
        progress_.end = std::max(progress_.end, range.end);
        for (const auto& [name, count] : part_->progress().counters)
            progress_.counters[name] += count;
    }

    ThreadId copy_thread(ThreadId id)
    {
        const Thread& thread = part_->threads()[id];
        if (!threads_[id])
            threads_[id] = thread_ids_.get(thread, [&] { return sink_.add_thread(thread); });
        return *threads_[id];
    }

    void copy(Chain& chain)
    {
        for (HalfChain* half : {&chain.kernel, &chain.user})
            half->stack = stacks_.copy(half->stack, part_->stacks(), sink_,
                                       [this](LocationId id) { return copy_location(id); });
    }

    LocationId copy_location(LocationId id)
    {
        if (locations_[id])
            return *locations_[id];
        Location location = part_->locations()[id];
        const File& file = part_->files()[location.file];
        location.file = file_ids_.get({file.kind, file.path, file.build_id, file.layout},
                                      [&] { return sink_.add_file(file); });

        // A script's lines have no address, and generated code can share one.
        const CodeName& name = part_->name(id);
        const std::uint32_t line = name.source.empty() ? 0 : name.source.back().line;
        const LocationId copy = location_ids_.get(
            {location.file, location.address, location.exact, location.guessed, name.symbol, line},
            [&] {
                const LocationId added = sink_.add_location(location);
                sink_.name(added, name);
                return added;
            });
        if (const std::string_view rule = part_->rule(id); !rule.empty())
            sink_.note_rule(copy, rule);
        return *(locations_[id] = copy);
    }

    Sink& sink_;
    const ThreadTest& wanted_;
    Ids<std::tuple<std::string, EventKind, std::string, std::uint64_t>> event_ids_;
    Ids<std::tuple<FileKind, std::string, std::string, std::string>> file_ids_;
    Ids<std::tuple<FileId, std::uint64_t, bool, bool, std::string, std::uint32_t>> location_ids_;
    Ids<Thread> thread_ids_;
    Progress progress_{UINT64_MAX, 0, {}};
    std::uint64_t samples_ = 0;
    std::string series_;
    Nanoseconds covered_ = 0; ///< the end of the parts of that series so far
    Waits earlier_waits_;
    Waits open_waits_;

    // Of the part that is being copied.
    const Recording* part_ = nullptr;
    Nanoseconds from_ = 0;
    StackCopier stacks_;
    std::vector<EventId> events_;
    std::vector<std::optional<ThreadId>> threads_;
    std::vector<std::optional<LocationId>> locations_;
};

/// The first part's, with what the reader should know of the others.
Header header_of(std::span<const Part> parts)
{
    Header header = parts.front().header;
    std::size_t runs = 1;
    Nanoseconds covered = parts.front().range.end;
    Nanoseconds missing = 0;
    for (const Part& part : parts.subspan(1)) {
        if (part.header.machine != header.machine)
            throw Error("recordings from {} and from {} cannot be read as one",
                        escape(header.machine), escape(part.header.machine));
        const bool follows =
            !part.header.series.empty() && part.header.series == (&part)[-1].header.series;
        runs += follows ? 0 : 1;
        missing += follows ? TimeRange{covered, part.range.begin}.length() : 0;
        covered = std::max(follows ? covered : 0, part.range.end);
        std::ranges::copy(part.header.triggers, std::back_inserter(header.triggers));
        std::ranges::copy(part.header.notes, std::back_inserter(header.notes));
    }
    if (runs > 1)
        header.notes.push_back(fmt::format("These files are from {} runs of cctrace.", runs));
    if (missing != 0)
        header.notes.push_back(
            fmt::format("Between these files, {} are missing.", format_duration(missing)));
    return header;
}

} // namespace

void merge(std::span<const Part> parts, Sink& sink, const ThreadTest& wanted)
{
    Merger merger(sink, wanted);
    for (const Part& part : parts)
        merger.add(part.open(), part.range);
    merger.finish();
}

Recording open_merged(std::span<const std::string> paths, const std::string& name,
                      const std::function<void(const Recording&)>& check)
{
    std::vector<Part> parts;
    bool is_cut = false;
    for (const std::string& path : paths) {
        const Recording recording(path);
        check(recording);
        is_cut |= recording.damage().cut;
        // Its recorder was killed before the first flush.
        if (recording.events().empty())
            continue;
        Header header = recording.header();
        if (recording.damage().corrupt_chunks != 0)
            header.notes.push_back(fmt::format("{} has corrupt chunks.", path));
        parts.push_back({header, time_range_of(recording), [&path] { return Recording(path); }});
    }
    if (parts.empty())
        return Recording(paths.front());

    // The wall clock orders runs, but may have been changed within one.
    std::map<std::string, std::uint64_t> starts;
    for (const Part& part : parts)
        starts.try_emplace(part.header.series, part.header.unix_time);
    std::ranges::stable_sort(parts, {}, [&](const Part& part) {
        return std::tie(starts[part.header.series], part.header.series, part.range.begin);
    });

    UniqueFd file = make_temporary_file();
    if (!file)
        throw Error("cannot join {} in a temporary file: {}; set TMPDIR to a directory with room",
                    escape(name), error_text());
    Writer writer(duplicate(file.get()), header_of(parts));
    merge(parts, writer);
    if (is_cut)
        writer.flush();
    else
        writer.finish();
    return {std::move(file), name};
}

} // namespace cctrace
