// SPDX-License-Identifier: GPL-2.0-only
#include "views/report/list_text.hpp"

#include "base/text.hpp"
#include "profile/names.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace cctrace {
namespace {

void print(ReportPage& page, const SpanTotals& totals)
{
    constexpr std::string_view columns = "{:>10}{:>11}{:>12}{:>11}  {}";
    const auto time = [](const Amount& spans) {
        return spans.samples == 0 ? "-" : format_duration(spans.weight);
    };

    page.title("Threads");
    page.header(fmt::format(columns, "Slow", "Time", "Fast", "Time", "Thread"));
    for (const SpanTotals::Row& row : totals.threads)
        page.add(fmt::format(columns, format_count(row.slow.samples), time(row.slow),
                             format_count(row.fast.samples), time(row.fast),
                             thread_name(row.thread)))
            .end_line();
    page.omitted(totals.omitted);
}

void print(ReportPage& page, const std::vector<LongSpan>& spans)
{
    page.title("Longest");
    for (const LongSpan& span : spans) {
        page.add(fmt::format("{:>10}  ", format_duration(span.duration)), Ink::bold)
            .add(fmt::format("{} in {}", span.event, thread_name(span.thread)))
            .add(span.is_open ? ", still open at the stop" : "", Ink::yellow)
            .end_line();
        page.add("    fields  ", Ink::dim).add(span.fields).end_line();
        page.add("    select  ", Ink::dim)
            .add(fmt::format("--tid {} --time {}", span.thread.tid, span.time_range))
            .end_line();
        page.stack("chain  ", span.stack);
    }
}

std::string sparkline(std::span<const std::uint64_t> values)
{
    constexpr std::array<std::string_view, 9> levels{"_", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    const double most = std::max(1.0, static_cast<double>(std::ranges::max(values)));
    std::string line;
    for (const std::uint64_t value : values)
        line += levels.at(
            std::lround(std::ceil(static_cast<double>(value) / most * (levels.size() - 1))));
    return line;
}

std::string growth_of(const Leaks::Chain& chain)
{
    const std::uint64_t half = chain.held[Leaks::steps / 2 - 1];
    const std::uint64_t last = chain.held.back();
    return fmt::format("{}  {}{} in the second half", sparkline(chain.held),
                       last >= half ? '+' : '-',
                       format_size(std::max(half, last) - std::min(half, last)));
}

void print(ReportPage& page, const Leaks& leaks)
{
    page.title("Not freed");
    for (const Leaks::Chain& chain : leaks.chains) {
        page.add(fmt::format("{:>10}  ", format_size(chain.bytes)), Ink::bold)
            .add(fmt::format("in {}, the oldest {} old", format_count(chain.blocks, "block"),
                             format_duration(chain.oldest)))
            .end_line();
        if (leaks.has_growth)
            page.add("    growth  ", Ink::dim).add(growth_of(chain)).end_line();
        page.stack("chain  ", chain.stack);
    }
    page.omitted(leaks.omitted);
}

void print(ReportPage& page, const Histogram& histogram)
{
    constexpr double widest_bar = 40;
    const auto text = [&](std::int64_t value) {
        if (value < 0)
            return std::to_string(value);
        return histogram.is_time ? format_duration(value) : format_count(value);
    };

    page.title("Histogram of " + histogram.subject);
    if (histogram.bins.empty())
        return;
    page.header(fmt::format("{:>14}{:>12}", "From", "Count"));
    const auto fullest = std::ranges::max(histogram.bins, {}, &Histogram::Bin::count).count;
    for (const auto& [least, count] : histogram.bins) {
        const double width =
            std::ceil(widest_bar * static_cast<double>(count) / static_cast<double>(fullest));
        page.add(fmt::format("{:>14}{:>12}", least < 0 ? "below 0" : text(least),
                             format_count(count)))
            .add(count == 0 ? "" : fmt::format("  {:█<{}}", "", std::lround(width)), Ink::blue)
            .end_line();
    }
    page.add(fmt::format("  p50 {}, p99 {}, maximum {}, of {}", text(histogram.p50),
                         text(histogram.p99), text(histogram.most), format_count(histogram.count)),
             Ink::bold);
    if (histogram.short_spans != 0)
        page.add(fmt::format(" ({} under --min-time)", format_count(histogram.short_spans)),
                 Ink::dim);
    page.end_line();
}

} // namespace

void print_lists(ReportPage& page, const Report::Part& part)
{
    if (part.longest && !part.longest->empty())
        print(page, *part.longest);
    if (part.span_totals && !part.span_totals->threads.empty())
        print(page, *part.span_totals);
    if (part.leaks && !part.leaks->chains.empty())
        print(page, *part.leaks);
    for (const Histogram& histogram : part.histograms)
        print(page, histogram);
}

} // namespace cctrace
