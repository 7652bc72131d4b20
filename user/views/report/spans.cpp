// SPDX-License-Identifier: GPL-2.0-only
#include "views/report/spans.hpp"

#include "base/text.hpp"
#include "profile/display.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace cctrace {
namespace {

/// A sample, and the fields that it has only borrowed.
struct Kept {
    Sample sample;
    std::vector<std::byte> fields;
};

Thread escaped(const Thread& thread)
{
    return {thread.pid, thread.tid, escape(thread.comm)};
}

/// Rounded outwards to microseconds.
std::string time_range(const Recording& recording, const Sample& sample)
{
    const Nanoseconds start = std::min(recording.progress().begin, sample.time);
    const auto moment = [&](Nanoseconds time) {
        const std::uint64_t micro = (time - start) / 1000;
        return fmt::format("{}{}.{:06}", start == 0 ? "@" : "", micro / 1'000'000,
                           micro % 1'000'000);
    };
    return moment(sample.time) + ',' + moment(sample.time + sample.period + 1000);
}

} // namespace

std::vector<LongSpan> longest_spans(const Recording& recording, const Filter& filter,
                                    const Measure& measure, Detail detail, std::size_t limit)
{
    const Scale scale(recording, filter, measure);
    std::multimap<Nanoseconds, Kept, std::greater<>> longest;
    recording.for_each_sample([&](const Sample& sample) {
        if (!scale.measures(sample.event) || !has_duration(recording.events()[sample.event].kind) ||
            (longest.size() == limit && sample.period <= longest.rbegin()->first) ||
            !filter.accepts(sample))
            return;
        longest.emplace(sample.period, Kept{sample, {sample.fields.begin(), sample.fields.end()}});
        if (longest.size() > limit)
            longest.erase(std::prev(longest.end()));
    });

    CallTree tree;
    detail.python_lines = true;
    ChainMapper mapper(recording, tree, detail);
    const KernelAddresses addresses(recording);
    std::map<EventId, FieldDecoder> decoders;
    std::vector<LongSpan> spans;
    for (const auto& [duration, kept] : longest) {
        const Sample& sample = kept.sample;
        const Event& event = recording.events()[sample.event];
        const FieldDecoder& decoder =
            decoders.try_emplace(sample.event, event, &addresses).first->second;
        spans.push_back(
            {escape(event.name), escaped(recording.threads()[sample.thread]), sample.time, duration,
             decoder.number("open").value_or(NumberField()).read(kept.fields) != 0,
             event.kind == EventKind::off_cpu ? fmt::format("state={}", name_of(sample.state))
                                              : decoder.text(kept.fields),
             time_range(recording, sample), tree.names(mapper.map(sample.chain))});
    }
    return spans;
}

SpanTotals make_span_totals(const Recording& recording, const Filter& filter,
                            const Profile& profile, std::size_t limit)
{
    SpanTotals totals;
    auto& rows = totals.threads;
    for (const Thread& thread : recording.threads())
        rows.push_back({escaped(thread)});
    for (const Profile::Entry& entry : profile.entries)
        rows[entry.thread].slow += entry.amount;
    for (const ShortSpans& spans : recording.short_spans()) {
        if (filter.accepts(spans))
            rows[spans.thread].fast += {spans.count, spans.time};
    }

    std::erase_if(rows, [](auto& row) { return row.slow.samples == 0 && row.fast.samples == 0; });
    std::ranges::stable_sort(rows, std::greater(),
                             [](auto& row) { return row.slow.weight + row.fast.weight; });
    totals.omitted = rows.size() - std::min(rows.size(), limit);
    rows.resize(rows.size() - totals.omitted);
    return totals;
}

} // namespace cctrace
