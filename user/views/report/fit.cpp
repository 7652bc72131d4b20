// SPDX-License-Identifier: GPL-2.0-only
#include "views/report/fit.hpp"

#include "base/text.hpp"
#include "views/report/text_output.hpp"

#include <fmt/core.h>

namespace cctrace {
namespace {

constexpr std::size_t least_lines = 60;
constexpr std::size_t most_lines = 120;

/// How much a report shows.
struct Allowance {
    std::size_t rows;        ///< of a table
    std::size_t items;       ///< of a list, each of which may take several lines
    double min_percent;      ///< of a tree's branches
    std::size_t longest_run; ///< of frames in a tree that only call the next
    std::size_t tree_rows = SIZE_MAX;
};

constexpr std::array<Allowance, 12> allowances{{
    {15, 5, 1, SIZE_MAX},
    {12, 5, 1, 8},
    {10, 4, 2, 8},
    {10, 3, 2, 5},
    {8, 3, 3, 4},
    {8, 3, 5, 4},
    {6, 2, 5, 3},
    {5, 2, 8, 3},
    {5, 2, 12, 3},
    {4, 1, 20, 3},
    {3, 1, 20, 2, 12},
    {3, 1, 33, 2, 6},
}};

/// Returns how many it has dropped.
template <typename T>
std::size_t keep_first(std::vector<T>& items, std::size_t count)
{
    const std::size_t dropped = items.size() - std::min(items.size(), count);
    items.resize(items.size() - dropped);
    return dropped;
}

/// Of a long run of rows, each the only callee of the one before, keeps the first and the last few.
/// A row with weight of its own, or one that is a warning, ends a run.
std::vector<Row> shorten_runs(std::span<const Row> rows, std::size_t longest, double least_weight)
{
    std::vector<unsigned> callees(rows.size());
    std::vector<std::size_t> path;
    for (std::size_t index = 0; index < rows.size(); ++index) {
        path.resize(rows[index].depth);
        if (!path.empty())
            ++callees[path.back()];
        path.push_back(index);
    }
    const auto passes_on = [&](std::size_t index) {
        return callees[index] == 1 && static_cast<double>(rows[index].self) < least_weight &&
               rows[index + 1].kind != FrameKind::guessed &&
               rows[index + 1].kind != FrameKind::incomplete;
    };

    std::vector<Row> kept;
    std::vector<std::uint32_t> depths; // by the old depth of a row's parent
    for (std::size_t first = 0, end = 0; first < rows.size(); first = end) {
        for (end = first + 1; passes_on(end - 1);)
            ++end;
        std::vector<Row> run(&rows[first], &rows[end - 1] + 1);
        if (run.size() - 1 > longest) {
            const std::size_t dropped = run.size() - longest;
            run.erase(run.begin() + 2, run.begin() + 1 + static_cast<std::ptrdiff_t>(dropped));
            run[1] = {.name = fmt::format("… {}", format_count(dropped, "frame")),
                      .file = run[0].file,
                      .kind = FrameKind::note,
                      .total = run[1].total};
        }
        std::uint32_t depth = rows[first].depth == 0 ? 0 : depths[rows[first].depth - 1];
        for (Row& row : run)
            row.depth = depth++;
        depths.resize(rows[end - 1].depth + 1);
        depths.back() = depth;
        std::ranges::move(run, std::back_inserter(kept));
    }
    return kept;
}

void prune_tree(std::vector<Row>& rows, std::uint64_t whole, const Allowance& allowance)
{
    // Where the weight is spread thin, the heaviest branch still shows.
    double least = static_cast<double>(whole) * allowance.min_percent / 100;
    if (!rows.empty())
        least = std::min(least, static_cast<double>(rows.front().total));
    std::erase_if(rows, [&](const Row& row) { return static_cast<double>(row.total) < least; });
    rows = shorten_runs(rows, allowance.longest_run, least);
    keep_first(rows, allowance.tree_rows);
}

void trim(Report::Part& part, const Allowance& allowance)
{
    for (Report::Section& section : part.sections) {
        if (section.view.is_tree())
            prune_tree(section.rows, part.total.weight, allowance);
        else
            section.omitted += keep_first(section.rows, allowance.rows);
    }
    if (part.wall_clock) {
        part.wall_clock->omitted_threads += keep_first(part.wall_clock->threads, allowance.rows);
        keep_first(part.wall_clock->wakeups, allowance.items);
    }
    if (part.span_totals)
        part.span_totals->omitted += keep_first(part.span_totals->threads, allowance.rows);
    if (part.leaks)
        part.leaks->omitted += keep_first(part.leaks->chains, allowance.items);
    if (part.longest)
        keep_first(*part.longest, allowance.items);
}

} // namespace

std::string fit_to_screen(const Report& report, TextStyle style)
{
    constexpr std::size_t usual_width = 100;
    style.terminal.width = style.terminal.width != 0 ? style.terminal.width : usual_width;
    // One line is for the shell's prompt.
    const std::size_t height = style.terminal.height;
    const std::size_t lines =
        height == 0 ? most_lines : std::clamp(height - 1, least_lines, most_lines);
    std::string text;
    const auto fits = [&](const Report& shorter, std::size_t room) {
        text = to_text(shorter, style);
        return static_cast<std::size_t>(std::ranges::count(text, '\n')) <= room;
    };

    Report shorter;
    for (const Allowance& allowance : allowances) {
        shorter = report;
        shorter.overview->omitted_sleepers = keep_first(shorter.overview->sleepers, allowance.rows);
        for (Report::Part& part : shorter.parts)
            trim(part, allowance);
        if (fits(shorter, lines))
            return text;
    }
    for (; !fits(shorter, most_lines) && !shorter.parts.empty(); ++shorter.omitted_parts) {
        shorter.parts.pop_back();
        keep_first(shorter.overview->findings, shorter.parts.size());
    }
    return text;
}

} // namespace cctrace
