// SPDX-License-Identifier: GPL-2.0-only
#include "views/report/json_output.hpp"

#include "base/text.hpp"

#include <nlohmann/json.hpp>

namespace cctrace {
namespace {

using Json = nlohmann::ordered_json;

constexpr int format_version = 1;

Json endings_json(const Summary::EndingCounts& counts)
{
    std::map<std::string_view, std::uint64_t> by_name;
    for (std::size_t ending = 0; ending < counts.size(); ++ending) {
        if (counts[ending] != 0)
            by_name[name_of(static_cast<Ending>(ending))] += counts[ending];
    }
    Json json = Json::object();
    for (const auto& [name, count] : by_name)
        json[std::string(name)] = count;
    return json;
}

Json summary_json(const Summary& summary)
{
    // Programs rely on the first release's counters, even in a file that was cut before them.
    Json counters;
    for (std::size_t counter = 0; counter <= CCTRACE_COUNT_CHECK_MISMATCHES; ++counter)
        counters[std::string(counter_names[counter])] = 0;
    const Progress& progress = summary.progress;
    for (const auto& [name, count] : progress.counters)
        counters[escape(name)] = count;

    Json json;
    json["samples"] = summary.samples();
    json["complete"] = summary.complete();
    json["guessed"] = summary.guessed();
    json["incomplete"] = summary.incomplete();
    json["exited"] = summary.exited;
    json["without_user_stack"] = summary.without_user_stack();
    json["lost"] = summary.lost();
    json["duration"] = progress.end - std::min(progress.begin, progress.end);
    json["file_size"] = summary.file_size;
    json["user_endings"] = endings_json(summary.user_endings);
    json["kernel_endings"] = endings_json(summary.kernel_endings);
    json["counters"] = std::move(counters);
    return json;
}

Json recording_json(const Header& header, const Damage& damage)
{
    Json json;
    json["command"] = escape(header.command_line);
    json["host"] = escape(header.hostname);
    json["kernel"] = escape(header.kernel_release);
    json["machine"] = escape(header.machine);
    json["unix_time"] = header.unix_time;
    json["triggers"] = Json::array();
    for (const auto& [time, cause] : header.triggers)
        json["triggers"].push_back({{"time", time}, {"cause", escape(cause)}});
    json["cut"] = damage.cut;
    json["corrupt_chunks"] = damage.corrupt_chunks;
    return json;
}

Json row_json(const Row& row, const View& view)
{
    Json json;
    json["name"] = row.name;
    if (!row.function.empty())
        json["function"] = row.function;
    if (!row.file.empty())
        json["file"] = row.file;
    if (view.has_totals())
        json["kind"] = name_of(row.kind);
    json["self"] = row.self;
    json["total"] = row.total;
    if (view.is_tree()) {
        json["depth"] = row.depth;
        json["recursive"] = row.recursive;
    }
    return json;
}

Json section_json(const Report::Section& section)
{
    Json json;
    json["view"] = section.view.name();
    if (!section.view.pattern.empty())
        json["pattern"] = escape(section.view.pattern);
    json["rows"] = Json::array();
    for (const Row& row : section.rows)
        json["rows"].push_back(row_json(row, section.view));
    if (!section.view.is_tree())
        json["omitted"] = section.omitted;
    return json;
}

Json thread_json(const Thread& thread)
{
    return {{"pid", thread.pid}, {"tid", thread.tid}, {"comm", thread.comm}};
}

Json wall_clock_json(const WallClock& clock)
{
    Json json;
    json["counted"] = clock.counted;
    json["threads"] = Json::array();
    for (const WallClock::ThreadRow& row : clock.threads) {
        Json& thread = json["threads"].emplace_back(thread_json(row.thread));
        thread["total"] = row.total();
        thread["running"] = row.running;
        thread["runnable"] = row.runnable;
        thread["sleeping"] = row.sleeping;
        thread["uninterruptible"] = row.uninterruptible;
        thread["paused"] = row.paused;
    }
    json["omitted_threads"] = clock.omitted_threads;
    json["short_waits"] = clock.short_waits.samples;
    json["short_wait_time"] = clock.short_waits.weight;
    json["wakeups"] = Json::array();
    for (const WallClock::Wakeup& one : clock.wakeups) {
        Json& wakeup = json["wakeups"].emplace_back();
        wakeup["thread"] = one.thread;
        wakeup["stack"] = one.stack;
        wakeup["waker"] = one.waker;
        wakeup["waker_stack"] = one.waker_stack;
        wakeup["waits"] = one.amount.samples;
        wakeup["time"] = one.amount.weight;
    }
    return json;
}

Json long_span_json(const LongSpan& span)
{
    Json json = thread_json(span.thread);
    json["event"] = span.event;
    json["begin"] = span.begin;
    json["duration"] = span.duration;
    json["open"] = span.is_open;
    json["fields"] = span.fields;
    json["time"] = span.time_range;
    json["stack"] = span.stack;
    return json;
}

Json span_totals_json(const SpanTotals& totals)
{
    Json json{{"threads", Json::array()}, {"omitted_threads", totals.omitted}};
    for (const SpanTotals::Row& row : totals.threads) {
        Json& thread = json["threads"].emplace_back(thread_json(row.thread));
        thread["slow"] = row.slow.samples;
        thread["slow_time"] = row.slow.weight;
        thread["fast"] = row.fast.samples;
        thread["fast_time"] = row.fast.weight;
    }
    return json;
}

Json leaks_json(const Leaks& leaks)
{
    Json json{{"chains", Json::array()}, {"omitted", leaks.omitted}};
    for (const Leaks::Chain& one : leaks.chains) {
        Json& chain = json["chains"].emplace_back();
        chain["bytes"] = one.bytes;
        chain["blocks"] = one.blocks;
        chain["oldest"] = one.oldest;
        if (leaks.has_growth)
            chain["held"] = one.held;
        chain["stack"] = one.stack;
    }
    return json;
}

Json histogram_json(const Histogram& histogram)
{
    Json json;
    json["subject"] = histogram.subject;
    json["count"] = histogram.count;
    json["short_spans"] = histogram.short_spans;
    json["p50"] = histogram.p50;
    json["p99"] = histogram.p99;
    json["maximum"] = histogram.most;
    json["bins"] = Json::array();
    for (const auto& [least, count] : histogram.bins)
        json["bins"].push_back({{"from", least}, {"count", count}});
    return json;
}

Json part_json(const Report::Part& part)
{
    Json json;
    json["measure"] = part.measure.name;
    json["unit"] = part.measure.unit;
    json["samples"] = part.total.samples;
    json["weight"] = part.total.weight;
    if (part.wall_clock)
        json["wall_clock"] = wall_clock_json(*part.wall_clock);
    if (part.longest)
        std::ranges::transform(*part.longest, std::back_inserter(json["longest"] = Json::array()),
                               long_span_json);
    if (part.span_totals)
        json["spans"] = span_totals_json(*part.span_totals);
    if (part.leaks)
        json["leaks"] = leaks_json(*part.leaks);
    for (const Histogram& histogram : part.histograms)
        json["histograms"].push_back(histogram_json(histogram));
    json["views"] = Json::array();
    for (const Report::Section& section : part.sections)
        json["views"].push_back(section_json(section));
    return json;
}

Json side_json(const Comparison::Side& side)
{
    Json json;
    json["path"] = escape(side.path);
    json["samples"] = side.total.samples;
    json["weight"] = side.total.weight;
    json["summary"] = summary_json(side.summary);
    return json;
}

Json change_json(const Comparison& comparison, std::uint64_t before, std::uint64_t after)
{
    Json json;
    json["before"] = before;
    json["after"] = after;
    json["change"] = comparison.change(before, after);
    return json;
}

} // namespace

std::string to_json(const Report& report)
{
    Json json;
    json["version"] = format_version;
    json["recording"] = recording_json(report.header, report.damage);
    json["summary"] = summary_json(report.summary);
    for (const Report::Part& part : report.parts)
        json["profiles"].push_back(part_json(part));
    return json.dump(2) + '\n';
}

std::string to_json(const Comparison& comparison)
{
    Json json;
    json["version"] = format_version;
    json["measure"] = comparison.measure.name;
    json["unit"] = comparison.measure.unit;
    json["before"] = side_json(comparison.before);
    json["after"] = side_json(comparison.after);
    json["functions"] = Json::array();
    for (const auto& [before, after] : comparison.changes) {
        Json& function = json["functions"].emplace_back();
        function["name"] = after.name;
        function["kind"] = name_of(after.kind);
        function["self"] = change_json(comparison, before.self, after.self);
        function["total"] = change_json(comparison, before.total, after.total);
    }
    json["omitted"] = comparison.omitted;
    return json.dump(2) + '\n';
}

} // namespace cctrace
