// SPDX-License-Identifier: GPL-2.0-only
#include "base/text.hpp"
#include "profile/names.hpp"
#include "profile/tree_views.hpp"
#include "terminal/terminal.hpp"
#include "views/flame/flame_graph.hpp"
#include "views/flame/flame_style.hpp"
#include "views/summary_text.hpp"

#include <fmt/format.h>

#include <functional>

namespace cctrace {
namespace {

constexpr double picture_width = 1200;
constexpr double margin = 12;
constexpr double chart_width = picture_width - 2 * margin;
constexpr double chart_top = 64;
constexpr double row_height = 17;
constexpr double letter_width = 6.7; // of a monospace font at 11 px
constexpr Pruning visible{.min_percent = 100 * 0.25 / chart_width};

struct Look {
    std::string color;
    std::string words;
};

struct Picture {
    std::string title;
    std::string subtitle;
    std::vector<std::string> notices;
    std::vector<Look> legend;
    std::vector<Row> rows;
    std::uint64_t total = 0;
    std::function<Look(const Row&)> look;
};

std::string fit(std::string_view text, double pixels)
{
    TextPage line({.width = static_cast<std::size_t>(pixels / letter_width)});
    return quote_markup(line.add(text).take());
}

std::string draw_legend(const std::vector<Look>& legend)
{
    std::string svg;
    double x = picture_width - margin;
    for (auto item = legend.rbegin(); item != legend.rend(); ++item) {
        x -= 26 + letter_width * static_cast<double>(item->words.size());
        svg += fmt::format(R"(<rect x="{:.1f}" y="41" width="10" height="10" rx="2" fill="{}"/>)"
                           R"(<text x="{:.1f}" y="50">{}</text>)"
                           "\n",
                           x + 12, item->color, x + 26, item->words);
    }
    return svg;
}

std::string draw_box(const Row& row, const Look& look, double x, double width)
{
    const double y = chart_top + row_height * row.depth;
    std::string svg = fmt::format(
        R"(<g><title>{} ({})</title><rect x="{:.2f}" y="{}" width="{:.2f}" height="{}" rx="1.5" fill="{}"/>)",
        quote_markup(row.name), quote_markup(look.words), x, y, width > 2 ? width - 0.7 : width,
        row_height - 1, look.color);
    if (width > 4 * letter_width)
        svg += fmt::format(R"(<text x="{:.2f}" y="{}">{}</text>)", x + 3, y + 12,
                           fit(shorten(row.name), width - 6));
    return svg + "</g>\n";
}

std::string draw(const Picture& picture)
{
    std::string boxes;
    std::vector<double> next_x{margin}; // by depth
    std::uint32_t levels = 1;
    for (const Row& row : picture.rows) {
        const double width =
            chart_width * static_cast<double>(row.total) / static_cast<double>(picture.total);
        const double x = next_x[row.depth];
        boxes += draw_box(row, picture.look(row), x, width);
        next_x.resize(row.depth);
        next_x.insert(next_x.end(), {x + width, x});
        levels = std::max(levels, row.depth + 1);
    }
    double bottom = chart_top + row_height * levels;
    for (const std::string& notice : picture.notices)
        boxes += fmt::format(R"(<text x="{}" y="{}" fill="#b3261e">{}</text>)"
                             "\n",
                             margin, bottom += row_height, fit(notice, chart_width));
    return fmt::format(
        R"(<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}"
 font-family="ui-monospace, 'DejaVu Sans Mono', Menlo, monospace" font-size="11" fill="#1d1f24">
<rect width="100%" height="100%" fill="#fbfaf8"/>
<text x="{2}" y="28" font-size="16" font-weight="bold">{3}</text>
<text x="{2}" y="50">{4}</text>
{5}{6}</svg>
)",
        picture_width, bottom + margin, margin, fit(picture.title, chart_width * 11 / 16),
        fit(picture.subtitle, chart_width - 400), draw_legend(picture.legend), boxes);
}

} // namespace

std::string flame_picture(const Recording& recording, const Filter& filter,
                          const FlameRequest& request)
{
    const Measure measure = choose_measure(recording, filter, request.weight);
    Detail detail = request.detail;
    detail.states = true;
    CallTree tree;
    const Profile profile = make_profile(recording, filter, measure, detail, tree);
    const WeightedTree weights(tree, profile);
    const std::uint64_t total = profile.total.weight;

    std::vector<Look> legend;
    for (const FrameKind kind : {FrameKind::python, FrameKind::user, FrameKind::kernel,
                                 FrameKind::inlined, FrameKind::guessed, FrameKind::incomplete}) {
        if (kind != FrameKind::python || std::ranges::count(tree.frames(), kind, &Frame::kind) != 0)
            legend.push_back({flame_color(kind, "", ""), std::string(name_of(kind))});
    }

    return draw({
        .title = flame_title(request.title, recording.header()),
        .subtitle = measure.describe(total) + "; " +
                    summary_line(profile.summary, filter.clip(time_range_of(recording)).length()),
        .notices = flame_notices(recording, filter),
        .legend = std::move(legend),
        .rows = request.inverted ? bottom_up(weights, visible) : top_down(weights, visible),
        .total = total,
        .look =
            [&](const Row& row) {
                return Look{flame_color(row.kind, row.file, row.name),
                            fmt::format("{}, {}, {}", name_of(row.kind), measure.format(row.total),
                                        format_share(row.total, total))};
            },
    });
}

std::string flame_picture(const Comparison& comparison, const std::vector<std::string>& notices)
{
    const CallTree& tree = comparison.tree;
    const Profile& before = comparison.before;
    const Profile& after = comparison.after;

    // A frame is as wide as the sum of its two shares, so that what has gone still shows.
    std::vector<std::uint64_t> shares(tree.nodes().size());
    for (const Profile* side : {&before, &after}) {
        const double scale = 0x1p52 / static_cast<double>(side->total.weight);
        for (const Profile::Entry& entry : side->entries)
            shares[entry.node] +=
                static_cast<std::uint64_t>(scale * static_cast<double>(entry.amount.weight));
    }
    const WeightedTree weights(tree, std::move(shares));
    const std::vector<std::uint64_t> old_totals = tree.totals(before.weights(tree));
    const std::vector<std::uint64_t> new_totals = tree.totals(after.weights(tree));
    double largest = 0.001;
    for (NodeId node = root_node; node < old_totals.size(); ++node)
        largest =
            std::max(largest, std::abs(comparison.change(old_totals[node], new_totals[node])));

    return draw({
        .title = flame_title(comparison),
        .subtitle = fmt::format("{} → {}; a width is the mean of both shares",
                                comparison.measure.describe(before.total.weight),
                                comparison.measure.format(after.total.weight)),
        .notices = notices,
        .legend = {{change_color(-1), fmt::format("{:+.1f}", -100 * largest)},
                   {change_color(0), "same"},
                   {change_color(1), fmt::format("{:+.1f} points", 100 * largest)}},
        .rows = top_down(weights, visible),
        .total = weights.total[root_node],
        .look =
            [&](const Row& row) {
                const std::uint64_t from = old_totals[row.node];
                const std::uint64_t to = new_totals[row.node];
                return Look{change_color(comparison.change(from, to) / largest),
                            fmt::format("{} → {}", format_share(from, before.total.weight),
                                        format_share(to, after.total.weight))};
            },
    });
}

} // namespace cctrace
