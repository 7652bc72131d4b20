// SPDX-License-Identifier: GPL-2.0-only
#include "views/report/report.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "profile/names.hpp"
#include "profile/value_table.hpp"

#include <fmt/format.h>

#include <map>
#include <tuple>

namespace cctrace {
namespace {

using Kind = View::Kind;

constexpr std::array<std::string_view, 14> view_names{
    "function", "file", "source", "line",     "thread",    "process", "event",
    "comm",     "cpu",  "field",  "top-down", "bottom-up", "callers", "callees",
};

/// Without a weight, each event is reported on once; the timer also in the wall-clock time.
std::vector<Measure> measures_for(const Recording& recording, const Filter& filter,
                                  const std::string& weight)
{
    const std::vector<Measure> all = all_measures(recording, filter);
    if (!weight.empty() || all.empty())
        return {choose_measure(recording, filter, weight)};

    std::vector<Measure> measures;
    std::vector<bool> covered(recording.events().size());
    for (const Measure& measure : all) {
        if (measure.name == wall_clock_name)
            measures.back() = measure; // in place of the off-CPU time
        else if (!covered[measure.events.front()])
            measures.push_back(measure);
        for (const EventId event : measure.events)
            covered[event] = true;
    }
    return measures;
}

std::vector<View> default_views(const Recording& recording, const Measure& measure)
{
    // Every wait is in the scheduler, so a table of functions would say nothing.
    if (has_waits(recording, measure))
        return {{Kind::top_down}};
    // Nor would it of allocators, or of one system call.
    if (has_kind(recording, measure, EventKind::span) ||
        has_kind(recording, measure, EventKind::leak))
        return measure.events.size() > 1 ? std::vector<View>{{Kind::event}, {Kind::top_down}}
                                         : std::vector<View>{{Kind::top_down}};
    if (measure.events.size() > 1)
        return {{Kind::event}, {Kind::function}, {Kind::top_down}};
    return {{Kind::function}, {Kind::top_down}};
}

/// A process goes by the last name of its first thread, or without one by that of any thread.
std::vector<std::string> process_names(const Recording& recording)
{
    std::map<std::uint32_t, const Thread*> leaders;
    for (const Thread& thread : recording.threads()) {
        if (thread.tid == thread.pid || !leaders.contains(thread.pid))
            leaders[thread.pid] = &thread;
    }
    std::vector<std::string> names;
    for (const Thread& thread : recording.threads())
        names.push_back(fmt::format("{} {}", escape(leaders[thread.pid]->comm), thread.pid));
    return names;
}

/// A table of what samples have beside their stacks.
ValueTable weigh_entries(const Recording& recording, const Profile& profile, Kind kind)
{
    std::vector<std::string> names;
    if (kind == Kind::process) {
        names = process_names(recording);
    } else if (kind != Kind::event) {
        for (const Thread& thread : recording.threads())
            names.push_back(kind == Kind::comm ? escape(thread.comm) : thread_name(thread));
    } else {
        for (const Event& event : recording.events())
            names.push_back(escape(event.name));
    }
    std::vector<std::uint64_t> weights(names.size());
    for (const Profile::Entry& entry : profile.entries)
        weights[kind == Kind::event ? entry.event : entry.thread] += entry.amount.weight;

    ValueTable by_name;
    for (std::size_t id = 0; id < names.size(); ++id)
        by_name[names[id]] += weights[id];
    return by_name;
}

std::vector<Row> rows_of(const ValueTable& table)
{
    std::vector<Row> rows;
    for (const auto& [name, weight] : table)
        rows.push_back({.name = name, .self = weight, .total = weight});
    return rows;
}

std::vector<Row> rows_of(const View& view, const Recording& recording, const Filter& filter,
                         const Measure& measure, const Profile& profile,
                         const WeightedTree& weights, const Pruning& pruning)
{
    switch (view.kind) {
    case Kind::function:
        return weights.weigh({weights.tree, Grouping::Key::function});
    case Kind::file:
        return weights.weigh({weights.tree, Grouping::Key::file});
    case Kind::source:
        return weights.weigh({weights.tree, Grouping::Key::source_file});
    case Kind::line:
        return weights.weigh({weights.tree, Grouping::Key::line});
    case Kind::top_down:
        return top_down(weights, pruning);
    case Kind::bottom_up:
        return bottom_up(weights, pruning);
    case Kind::callers:
        return callers_of(view.pattern, weights, pruning);
    case Kind::callees:
        return callees_of(view.pattern, weights, pruning);
    case Kind::cpu:
        return rows_of(weigh_by_cpu(recording, filter, measure));
    case Kind::field:
        return rows_of(weigh_by_field(recording, filter, measure, view.pattern));
    default:
        return rows_of(weigh_entries(recording, profile, view.kind));
    }
}

void keep_heaviest(Report::Section& table, const ReportRequest& request)
{
    std::vector<Row>& rows = table.rows;
    std::erase_if(rows, [&](const Row& row) {
        return (request.brief && !request.by_total ? row.self : row.total) == 0;
    });
    const auto weight = [&](const Row& row) {
        return std::pair(request.by_total ? row.total : row.self, row.total);
    };
    std::ranges::stable_sort(rows, [&](const Row& a, const Row& b) {
        return weight(a) != weight(b) ? weight(a) > weight(b) : a.name < b.name;
    });
    table.omitted = rows.size() - std::min(rows.size(), request.limit);
    rows.resize(rows.size() - table.omitted);
}

/// What is said of single samples, and not of stacks.
void add_lists(Report::Part& part, const Recording& recording, const Filter& filter,
               const Profile& profile, const ReportRequest& request)
{
    constexpr std::size_t longest_by_default = 3;
    const Measure& measure = part.measure;
    const bool by_default = request.names_no_view() && measure.source == Measure::Source::period;
    const bool spans = has_kind(recording, measure, EventKind::span);

    if (by_default && spans)
        part.span_totals = make_span_totals(recording, filter, profile, request.limit);
    if (by_default && has_kind(recording, measure, EventKind::leak))
        part.leaks = make_leaks(recording, filter, measure, request.detail, request.limit);
    if ((by_default && spans) || (request.longest && (spans || has_waits(recording, measure))))
        part.longest = longest_spans(recording, filter, measure, request.detail,
                                     request.longest ? request.limit : longest_by_default);
    for (const std::string& field : request.histograms) {
        if (auto histogram = make_histogram(recording, filter, measure, field))
            part.histograms.push_back(*std::move(histogram));
    }
}

void add_part(Report& report, const Recording& recording, const Filter& filter,
              const Measure& measure, const ReportRequest& request)
{
    const bool waits = has_waits(recording, measure);
    const bool wall_clock = waits && measure.is_time() && request.names_no_view();
    const auto views = request.names_no_view() ? default_views(recording, measure) : request.views;

    Detail detail = request.detail;
    detail.states = waits;
    detail.wakers = wall_clock;
    detail.short_waits = request.brief;
    detail.lines = std::ranges::any_of(views, [](const View& view) {
        return view.kind == Kind::line || view.kind == Kind::source;
    });

    CallTree tree;
    Profile profile = make_profile(recording, filter, measure, detail, tree);
    report.summary = profile.summary;
    if (report.overview)
        add_to_overview(*report.overview, recording, measure, tree, profile);
    Report::Part& part = report.parts.emplace_back();
    part.measure = measure;
    part.total = profile.total;
    if (wall_clock)
        part.wall_clock = make_wall_clock(recording, filter, profile, tree, request.limit);
    add_lists(part, recording, filter, profile, request);

    const WeightedTree weights(tree, profile);
    for (const View& view : views) {
        part.sections.push_back(
            {view, rows_of(view, recording, filter, measure, profile, weights, request.pruning)});
        if (!view.is_tree())
            keep_heaviest(part.sections.back(), request);
    }
}

void check_patterns(const Report& report, const std::vector<View>& views)
{
    for (std::size_t index = 0; index < views.size(); ++index) {
        const auto is_empty = [&](auto& part) { return part.sections[index].rows.empty(); };
        if (views[index].kind >= Kind::callers && std::ranges::all_of(report.parts, is_empty))
            throw Error("no sample has a function that matches '{0}'; try a glob, such as '*{0}*'",
                        escape(views[index].pattern));
    }
}

void check_lists(const Report& report, const ReportRequest& request)
{
    if (request.longest &&
        std::ranges::none_of(report.parts, [](auto& part) { return part.longest.has_value(); }))
        throw Error("--longest lists spans and waits; record with --slow or --off-cpu");
    if (!request.histograms.empty() &&
        std::ranges::all_of(report.parts, [](auto& part) { return part.histograms.empty(); }))
        throw Error("there is nothing to draw; record with --slow or --off-cpu, or name a number "
                    "field, as in --histogram count");
}

} // namespace

std::string_view View::name() const
{
    return view_names.at(static_cast<std::size_t>(kind));
}

View View::table(std::string_view name)
{
    constexpr std::string_view field = "field:";
    if (name.starts_with(field))
        return {Kind::field, std::string(trim(name.substr(field.size())))};
    const auto tables = std::span(view_names).first(static_cast<std::size_t>(Kind::field));
    const auto found = std::ranges::find(tables, name);
    if (found == tables.end())
        throw Error("cannot group by '{}'; choose from {}, field:NAME", escape(name),
                    fmt::join(tables, ", "));
    return {static_cast<Kind>(found - tables.begin())};
}

Report make_report(const Recording& recording, const Filter& filter, const ReportRequest& request)
{
    for (const View& view : request.views) {
        if (view.kind == Kind::field)
            require_field(recording, filter, view.pattern);
    }
    for (const std::string& field : request.histograms) {
        if (!field.empty() && field != "duration")
            require_field(recording, filter, field);
    }
    Report report{recording.header(), recording.damage(), {}, {}};
    if (request.brief)
        report.overview.emplace();
    for (const Measure& measure : measures_for(recording, filter, request.weight))
        add_part(report, recording, filter, measure, request);
    check_patterns(report, request.views);
    check_lists(report, request);
    return report;
}

} // namespace cctrace
