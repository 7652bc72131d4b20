// SPDX-License-Identifier: GPL-2.0-only
#include "base/text.hpp"
#include "profile/display.hpp"
#include "profile/names.hpp"
#include "views/explain/explain.hpp"
#include "views/flame/flame_graph.hpp"
#include "views/flame/flame_style.hpp"
#include "views/flame/page_samples.hpp"
#include "views/summary_text.hpp"

#include <fmt/format.h>

#include <map>
#include <utility>

// Writes the data that page/data.js describes.

namespace cctrace {
namespace {

constexpr std::string_view page_template =
#include "flame_page.inc"
    ;

/// A JSON string that cannot end the element around it, or open a comment there.
std::string json_text(std::string_view text)
{
    return json_string(text, "\"\\<");
}

/// `item` gives the JSON of one or more elements.
template <typename Items, typename Item>
std::string json_array(const Items& items, Item item)
{
    std::string json = "[";
    const char* separator = "";
    for (const auto& one : items)
        json.append(std::exchange(separator, ",")).append(item(one));
    return json + ']';
}

/// For each node, whether none of its callers is in its group.
std::vector<bool> find_outermost(const CallTree& tree, const Grouping& grouping)
{
    std::vector<bool> outermost(tree.nodes().size());
    std::vector<std::uint32_t> calls(grouping.rows.size());
    const auto group_of = [&](NodeId node) { return grouping.of_frame[tree.nodes()[node].frame]; };
    ChildIndex(tree).walk(
        [&](NodeId node, std::uint32_t) {
            outermost[node] = calls[group_of(node)]++ == 0;
            return true;
        },
        [&](NodeId node) { --calls[group_of(node)]; });
    return outermost;
}

/// The tree's frames are the page's sites, and their groups are its frames and functions.
std::string stacks_json(const CallTree& tree)
{
    const Grouping calls(tree, Grouping::Key::call);
    const Grouping functions(tree, Grouping::Key::function);
    std::vector<std::uint32_t> function_of(calls.rows.size());
    std::map<std::string_view, std::size_t> path_ids;
    std::vector<std::string_view> paths;
    const auto path_id = [&](std::string_view path) {
        if (path_ids.try_emplace(path, paths.size()).second)
            paths.push_back(path);
        return path_ids[path];
    };

    Numbers sites;
    for (FrameId id = 0; id < tree.frames().size(); ++id) {
        const Frame& frame = tree.frames()[id];
        function_of[calls.of_frame[id]] = functions.of_frame[id];
        sites.add({calls.of_frame[id], path_id(tree.text(frame.source_file)), frame.line});
    }

    Numbers nodes;
    const std::vector<bool> outermost = find_outermost(tree, functions);
    for (NodeId id = root_node; id < outermost.size(); ++id) {
        const auto [parent, site] = tree.nodes()[id];
        nodes.add({id - parent, std::uint64_t{site} << 1 | (outermost[id] ? 1U : 0U)});
    }

    const std::string functions_json = json_array(functions.rows, [&](const Row& row) {
        const auto other = [&](const std::string& name) {
            return name == row.name ? "0" : json_text(name);
        };
        return fmt::format("\n[{},{},{},{}]", json_text(row.name), other(shorten(row.name)),
                           other(bare_name(row.name)), path_id(row.file));
    });
    const std::string frames_json = json_array(calls.rows, [&](const Row& row) {
        return fmt::format(R"([{},"{}","{}"])", function_of[&row - calls.rows.data()],
                           name_of(row.kind), flame_color(row.kind, row.file, row.name));
    });
    return fmt::format(
        R"("paths":{},"functions":{},"frames":{},"siteCount":{},"sites":{},"nodeCount":{},"nodes":{})",
        json_array(paths, json_text), functions_json, frames_json, tree.frames().size(),
        sites.json(), tree.nodes().size(), nodes.json());
}

std::string measure_json(const Measure& measure)
{
    return fmt::format(R"({{"name":{},"time":{},"extra":{},"events":[{}]}})",
                       json_text(measure.name), measure.is_time(),
                       measure.source != Measure::Source::period, fmt::join(measure.events, ","));
}

std::string summary_json(std::string_view label, const Summary& summary, std::string_view explainer)
{
    return fmt::format(R"({{"label":{},"text":{},"qualities":[{},{},{},{}],"lost":{}}})",
                       json_text(label), json_text(summary_text(summary, explainer)),
                       summary.complete(), summary.guessed(), summary.faulty(), summary.exited,
                       summary.lost());
}

/// Functions that share their advice share one copy of it.
std::string advice_json(const std::vector<Finding>& findings)
{
    std::map<std::string, std::size_t> places;
    std::vector<std::pair<std::string, std::vector<std::string>>> lists;
    for (const auto& [ending, kernel, function, advice] : findings) {
        const std::string members =
            fmt::format(R"("subject":{},"kernel":{},"cause":{},"cure":{})",
                        json_text(is_whole(ending) ? "guessed" : incomplete_name(ending)), kernel,
                        json_text(advice.cause), json_text(advice.cure));
        if (places.try_emplace(members, lists.size()).second)
            lists.push_back({members, {}});
        lists[places[members]].second.push_back(function);
    }
    return json_array(lists, [](const auto& list) {
        return fmt::format(R"({{{},"functions":{}}})", list.first,
                           json_array(list.second, json_text));
    });
}

/// `members` are those of the data that the two kinds of page do not share.
std::string fill_page(const std::string& title, const std::vector<std::string>& notices,
                      const CallTree& tree, PageSamples&& samples, std::string_view members)
{
    constexpr std::string_view title_mark = "@TITLE@";
    constexpr std::string_view data_mark = "@DATA@";
    const std::size_t title_at = page_template.find(title_mark);
    const std::size_t data_at = page_template.find(data_mark);

    std::string page(page_template.substr(0, title_at));
    page += quote_markup(title);
    page += page_template.substr(0, data_at).substr(title_at + title_mark.size());
    page += fmt::format("{{\"title\":{},\"notices\":{},\n{},\n{},\n{}}}", json_text(title),
                        json_array(notices, json_text), members, stacks_json(tree),
                        std::move(samples).json());
    return page += page_template.substr(data_at + data_mark.size());
}

} // namespace

std::string flame_page(const Recording& recording, const Filter& filter,
                       const FlameRequest& request)
{
    Detail detail = request.detail;
    detail.states = true;
    // The rounds of a recursion are alike only without their lines.
    detail.lines = !detail.folded;
    CallTree tree;
    const Measure chosen = choose_measure(recording, filter, request.weight);
    PageSamples samples(recording, filter,
                        chosen.source == Measure::Source::period ? nullptr : &chosen, detail, tree);

    std::vector<Measure> measures{chosen};
    std::ranges::copy_if(all_measures(recording, filter), std::back_inserter(measures),
                         [&](const Measure& measure) { return measure.name != chosen.name; });
    const std::string threads = json_array(
        recording.threads(), [](const Thread& thread) { return json_text(thread_name(thread)); });
    const std::string summary = summary_json("", samples.summary, "the list below");

    return fill_page(
        flame_title(request.title, recording.header()), flame_notices(recording, filter), tree,
        std::move(samples),
        fmt::format(R"("measures":{},"threads":{},"summaries":[{}],"advice":{},"inverted":{})",
                    json_array(measures, measure_json), threads, summary,
                    advice_json(findings(recording, filter)), request.inverted));
}

std::string flame_page(const Comparison& comparison, const std::vector<Finding>& findings,
                       const std::vector<std::string>& notices)
{
    constexpr int shades = 50;
    std::vector<std::string> colors;
    for (int shade = -shades; shade <= shades; ++shade)
        colors.push_back(json_text(change_color(shade / double{shades})));
    const auto side_json = [](const std::string& label, const Comparison::Side& side) {
        return summary_json(label + escape(side.path) + ", ", side.summary, "the list below");
    };

    return fill_page(
        flame_title(comparison), notices, comparison.tree, PageSamples(comparison),
        fmt::format(
            R"("measures":[{}],"threads":[],"summaries":[{},{}],"advice":{},"changeColors":[{}])",
            measure_json(comparison.measure), side_json("Before: ", comparison.before),
            side_json("After: ", comparison.after), advice_json(findings), fmt::join(colors, ",")));
}

} // namespace cctrace
