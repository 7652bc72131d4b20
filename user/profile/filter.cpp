// SPDX-License-Identifier: GPL-2.0-only
#include "profile/filter.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "profile/display.hpp"
#include "profile/names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace cctrace {
namespace {

template <typename T, typename Match>
bool allows(const std::vector<T>& wanted, Match match)
{
    return wanted.empty() || std::ranges::any_of(wanted, match);
}

bool none(const std::vector<bool>& flags)
{
    return std::find(flags.begin(), flags.end(), true) == flags.end();
}

/// The subsystem of a tracepoint may be left out, and so may a modifier.
bool matches_event(const std::string& pattern, const Event& event)
{
    return matches_glob(pattern, event.name) || matches_glob("*:" + pattern, event.name) ||
           matches_glob(pattern + ":[uk]", event.name);
}

std::vector<bool> select_events(const Recording& recording, const Criteria& criteria)
{
    std::vector<bool> selected(recording.events().size(), criteria.events.empty());
    for (const std::string& pattern : criteria.events) {
        bool found = false;
        for (EventId id = 0; id < selected.size(); ++id) {
            if (matches_event(pattern, recording.events()[id]))
                selected[id] = found = true;
        }
        if (!found)
            throw Error("{} has no event '{}'; it has {}", recording.path(), escape(pattern),
                        event_names(recording));
    }
    return selected;
}

std::vector<bool> select_threads(const Recording& recording, const Criteria& criteria)
{
    std::vector<bool> selected;
    for (const Thread& thread : recording.threads()) {
        selected.push_back(
            allows(criteria.pids, [&](auto pid) { return pid == thread.pid; }) &&
            allows(criteria.tids, [&](auto tid) { return tid == thread.tid; }) &&
            allows(criteria.comms, [&](auto& comm) { return matches_glob(comm, thread.comm); }));
    }
    if (none(selected) && criteria.pids.size() + criteria.tids.size() + criteria.comms.size() > 0)
        throw Error("no thread in {} matches; 'cctrace report --by thread' lists them",
                    recording.path());
    for (ThreadId id = 0; criteria.no_idle && id < selected.size(); ++id)
        selected[id] = selected[id] && !recording.threads()[id].is_idle();
    return selected;
}

std::vector<bool> select_stacks(const Recording& recording, const Criteria& criteria)
{
    if (criteria.symbols.empty())
        return {};
    std::vector<bool> locations(recording.locations().size());
    for (LocationId id = 0; id < locations.size(); ++id) {
        locations[id] = std::ranges::any_of(display_frames(recording, id), [&](auto& frame) {
            return allows(criteria.symbols,
                          [&](auto& symbol) { return matches_function(symbol, frame.function); });
        });
    }
    if (none(locations))
        throw Error("no function in {} matches --symbol; try a glob, such as '*{}*'",
                    recording.path(), escape(criteria.symbols.front()));

    const auto nodes = recording.stacks();
    std::vector<bool> stacks(nodes.size());
    for (StackId id = 1; id < nodes.size(); ++id)
        stacks[id] = locations[nodes[id].location] || stacks[nodes[id].callers];
    return stacks;
}

std::string words_of(const Criteria& criteria)
{
    std::string words;
    const auto add = [&](std::string_view option, const auto& values) {
        for (const auto& value : values) {
            const std::string text = escape(fmt::to_string(value));
            words += fmt::format(" --{0} {1}{2}{1}", option, text.find(' ') == text.npos ? "" : "'",
                                 text);
        }
    };
    add("event", criteria.events);
    add("pid", criteria.pids);
    add("tid", criteria.tids);
    add("comm", criteria.comms);
    add("symbol", criteria.symbols);
    add("where", criteria.where);
    for (const auto& [first, last] : criteria.cpus)
        words += first == last ? fmt::format(" --cpu {}", first)
                               : fmt::format(" --cpu {}-{}", first, last);
    if (!criteria.time.empty())
        words += " --time " + escape(criteria.time);
    if (criteria.no_idle)
        words += " --no-idle";
    return std::string(trim(words));
}

Nanoseconds parse_moment(std::string_view text, Nanoseconds start)
{
    constexpr double max_seconds = 9e9;
    const bool absolute = text.starts_with('@');
    const double seconds = parse_number<double>(text.substr(absolute ? 1 : 0)).value_or(-1);
    if (!(seconds >= 0 && seconds < max_seconds))
        throw Error("'{}' is not a time; give seconds, as in --time 1.5,3", escape(text));
    return (absolute ? 0 : start) + static_cast<Nanoseconds>(std::llround(seconds * 1e9));
}

} // namespace

Filter::Filter(const Recording& recording, const Criteria& criteria)
    : words_(words_of(criteria)), events_(select_events(recording, criteria)),
      threads_(select_threads(recording, criteria)), stacks_(select_stacks(recording, criteria)),
      cpus_(criteria.cpus)
{
    if (!criteria.where.empty())
        compile(recording, criteria.where);
    for (const Event& event : recording.events())
        lasts_.push_back(has_duration(event.kind));

    const std::string_view range = criteria.time;
    if (range.empty())
        return;
    const std::size_t comma = range.find(',');
    if (comma == std::string_view::npos)
        throw Error("--time takes FROM,TO in seconds, as in '1.5,3', '1.5,' or ',3'");
    const Nanoseconds start = time_range_of(recording).begin;
    if (comma > 0)
        from_ = parse_moment(range.substr(0, comma), start);
    if (comma + 1 < range.size())
        to_ = parse_moment(range.substr(comma + 1), start);
    if (from_ >= to_)
        throw Error("--time {} is empty; give the earlier time first", range);
    if (const Progress& progress = recording.progress();
        !recording.damage().cut && progress.end > start && from_ > progress.end)
        throw Error("--time {} begins after the recording's {}; put '@' before a time that "
                    "'cctrace script' printed",
                    range, format_duration(progress.end - start));
}

/// An event without one of the fields is left out, unless that leaves none.
void Filter::compile(const Recording& recording, const std::vector<std::string>& where)
{
    std::optional<MissingField> missing;
    predicates_.resize(events_.size());
    for (EventId id = 0; id < events_.size(); ++id) {
        const Event& event = recording.events()[id];
        try {
            if (events_[id])
                predicates_[id] = compile_predicate(where, fields_of(event.format), event.name);
        } catch (const MissingField& error) {
            events_[id] = false;
            if (!missing || (!event.format.empty() && recording.events()[0].format.empty()))
                missing = error;
        }
    }
    if (missing && none(events_))
        throw Error("{}", missing->what());

    for (const Thread& thread : recording.threads()) {
        cctrace_thread& identity =
            identities_.emplace_back(cctrace_thread{thread.pid, thread.tid, {}});
        thread.comm.copy(std::data(identity.comm), sizeof identity.comm);
    }
}

bool Filter::satisfies(const Sample& sample) const
{
    return allows(cpus_,
                  [&](auto range) {
                      return range.first <= sample.cpu && sample.cpu <= range.second;
                  }) &&
           (predicates_.empty() ||
            predicates_[sample.event].accepts({&identities_[sample.thread], sample.fields.data(),
                                               static_cast<__u32>(sample.fields.size()), sample.cpu,
                                               sample.period}));
}

bool Filter::accepts(const Sample& sample) const
{
    const Chain& chain = sample.chain;
    return events_[sample.event] && threads_[sample.thread] &&
           (stacks_.empty() || stacks_[chain.user.stack] || stacks_[chain.kernel.stack]) &&
           ((sample.time >= from_ && sample.time < to_) ||
            (lasts_[sample.event] && overlap(sample.time, sample.period) > 0)) &&
           satisfies(sample);
}

Nanoseconds Filter::overlap(Nanoseconds begin, Nanoseconds length) const
{
    const Nanoseconds first = std::max(begin, from_);
    const Nanoseconds last = std::min(begin + length, to_);
    return last > first ? last - first : 0;
}

bool Filter::splits_threads() const
{
    return from_ != 0 || to_ != UINT64_MAX || !stacks_.empty() || !cpus_.empty() ||
           !predicates_.empty();
}

std::string event_names(const Recording& recording)
{
    constexpr std::size_t shown = 8;
    const auto events = recording.events();
    std::string names;
    for (const Event& event : events.first(std::min(events.size(), shown)))
        names += (names.empty() ? "" : ", ") + escape(event.name);
    if (events.size() > shown)
        names += fmt::format(" and {} more", events.size() - shown);
    return events.empty() ? "none" : names;
}

} // namespace cctrace
