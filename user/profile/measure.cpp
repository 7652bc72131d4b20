// SPDX-License-Identifier: GPL-2.0-only
#include "profile/measure.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace cctrace {
namespace {

constexpr std::string_view time_unit = "nanoseconds";

std::vector<EventId> events_of(const Recording& recording, const Filter& filter,
                               std::initializer_list<EventKind> kinds)
{
    std::vector<EventId> events;
    for (EventId id = 0; id < recording.events().size(); ++id) {
        if (filter.accepts_event(id) && std::ranges::count(kinds, recording.events()[id].kind) > 0)
            events.push_back(id);
    }
    return events;
}

Measure by_period(std::string_view name, std::string_view unit, std::vector<EventId> events)
{
    return {escape(name), std::string(unit), Measure::Source::period, "", std::move(events)};
}

Measure on_cpu(const Recording& recording, const Filter& filter)
{
    return by_period("on-CPU time", time_unit, events_of(recording, filter, {EventKind::timer}));
}

Measure off_cpu(const Recording& recording, const Filter& filter)
{
    return by_period("off-CPU time", time_unit, events_of(recording, filter, {EventKind::off_cpu}));
}

Measure wall_clock(const Recording& recording, const Filter& filter)
{
    return by_period(wall_clock_name, time_unit,
                     events_of(recording, filter, {EventKind::timer, EventKind::off_cpu}));
}

Measure by_samples(Measure measure)
{
    measure.name = "samples of " + measure.name;
    measure.unit = "samples";
    measure.source = Measure::Source::samples;
    return measure;
}

/// It has no events if none has that field. `fields` gets the names that would have worked.
Measure by_field(const Recording& recording, const Filter& filter, const std::string& field,
                 std::set<std::string>& fields)
{
    Measure measure{escape(field), escape(field), Measure::Source::field, field, {}};
    for (const EventId id :
         events_of(recording, filter, {EventKind::tracepoint, EventKind::span, EventKind::leak})) {
        const FieldDecoder decoder(recording.events()[id]);
        if (decoder.number(field))
            measure.events.push_back(id);
        for (const std::string& name : decoder.number_names())
            fields.insert(escape(name));
    }
    if (measure.events.size() == 1)
        measure.name += " of " + escape(recording.events()[measure.events.front()].name);
    return measure;
}

} // namespace

bool Measure::is_time() const
{
    return unit == time_unit;
}

std::string Measure::format(std::uint64_t weight) const
{
    return is_time() ? format_duration(weight) : format_count(weight);
}

std::string Measure::describe(std::uint64_t weight) const
{
    return name + ": " + format(weight);
}

Scale::Scale(const Recording& recording, const Filter& filter, const Measure& measure)
    : filter_(filter), source_(measure.source), events_(recording.events().size())
{
    for (const EventId id : measure.events) {
        const Event& event = recording.events()[id];
        events_[id] = {true, event.kind == EventKind::off_cpu, has_duration(event.kind),
                       event.every};
        if (source_ == Measure::Source::field)
            events_[id].field = FieldDecoder(event).number(measure.field).value();
    }
}

bool has_kind(const Recording& recording, const Measure& measure, EventKind kind)
{
    return std::ranges::any_of(
        measure.events, [&](EventId event) { return recording.events()[event].kind == kind; });
}

bool has_wall_clock(const Recording& recording, const Filter& filter)
{
    return !on_cpu(recording, filter).events.empty() && !off_cpu(recording, filter).events.empty();
}

std::vector<Measure> all_measures(const Recording& recording, const Filter& filter)
{
    std::vector<Measure> measures{
        by_period("time in slow spans", time_unit, events_of(recording, filter, {EventKind::span})),
        by_period("leaked bytes", "bytes", events_of(recording, filter, {EventKind::leak})),
        on_cpu(recording, filter)};
    if (auto events = events_of(recording, filter, {EventKind::tracepoint}); events.size() > 1)
        measures.push_back(by_period("all trace events", "events", std::move(events)));
    for (const EventId id :
         events_of(recording, filter, {EventKind::tracepoint, EventKind::hardware}))
        measures.push_back(by_period(recording.events()[id].name, "events", {id}));
    measures.push_back(off_cpu(recording, filter));
    if (has_wall_clock(recording, filter))
        measures.push_back(wall_clock(recording, filter));
    std::erase_if(measures, [](const Measure& measure) { return measure.events.empty(); });
    return measures;
}

Measure choose_measure(const Recording& recording, const Filter& filter, const std::string& weight)
{
    if (weight == "on-cpu") {
        if (Measure measure = on_cpu(recording, filter); !measure.events.empty())
            return measure;
        throw Error("on-CPU time needs the event cpu-clock; {} has {}", recording.path(),
                    event_names(recording));
    }
    if (weight == "off-cpu" || weight == "wall") {
        if (off_cpu(recording, filter).events.empty())
            throw Error("there are no waits to weigh; record with --off-cpu, and do not leave "
                        "out the event off-cpu");
        return weight == "wall" ? wall_clock(recording, filter) : off_cpu(recording, filter);
    }

    const std::vector<Measure> measures = all_measures(recording, filter);
    Measure first = measures.empty() ? on_cpu(recording, filter) : measures.front();
    if (weight.empty())
        return first;
    if (weight == "samples")
        return by_samples(first);
    std::set<std::string> fields;
    if (Measure measure = by_field(recording, filter, weight, fields); !measure.events.empty())
        return measure;
    // After the fields, since read() and write() have one of this name.
    if (weight == "count")
        return by_samples(first);
    throw Error("cannot weigh by '{}'; choose from on-cpu, off-cpu, wall, samples{}{}",
                escape(weight), fields.empty() ? "" : ", ", fmt::join(fields, ", "));
}

} // namespace cctrace
