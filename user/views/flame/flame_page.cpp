// SPDX-License-Identifier: GPL-2.0-only
#include "base/text.hpp"
#include "profile/names.hpp"
#include "views/flame/flame_graph.hpp"
#include "views/flame/flame_style.hpp"
#include "views/summary_text.hpp"

#include <fmt/format.h>

#include <utility>

// Writes the data that page/model.js describes. It is streamed, since as JSON values the
// millions of numbers in a large profile would take many times their size.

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

std::string frames_json(const CallTree& tree)
{
    return json_array(tree.frames(), [&](const Frame& frame) {
        const std::string& name = tree.text(frame.function);
        const std::string& file = tree.text(frame.file);
        const std::string label = shorten(name);
        return fmt::format("\n[{},{},{},\"{}\",\"{}\"]", json_text(name),
                           label == name ? "0" : json_text(label), json_text(file),
                           name_of(frame.kind), flame_color(frame.kind, file, name));
    });
}

std::string nodes_json(const CallTree& tree)
{
    NodeId id = root_node;
    return json_array(tree.nodes(), [&](const Node& node) {
        return fmt::format("{},{}", id++ - node.parent, node.frame);
    });
}

std::string series_json(const Profile& profile)
{
    return json_array(profile.entries, [](const Profile::Entry& entry) {
        return fmt::format("{},{},{},{},{}", entry.node, entry.event, entry.thread,
                           entry.amount.samples, entry.amount.weight);
    });
}

std::string measure_json(const Measure& measure, std::size_t series)
{
    return fmt::format(R"({{"name":{},"time":{},"series":{},"events":[{}]}})",
                       json_text(measure.name), measure.is_time(), series,
                       fmt::join(measure.events, ","));
}

std::string summary_json(std::string_view label, const Summary& summary)
{
    return fmt::format(R"({{"line":{},"text":{},"qualities":[{}]}})",
                       json_text(std::string(label) + completeness(summary)),
                       json_text(summary_text(summary)), fmt::join(summary.by_quality, ","));
}

/// `members` are those of the data that the two kinds of page do not share.
std::string fill_page(const std::string& title, const CallTree& tree, std::string_view members)
{
    constexpr std::string_view title_mark = "@TITLE@";
    constexpr std::string_view data_mark = "@DATA@";
    const std::size_t title_at = page_template.find(title_mark);
    const std::size_t data_at = page_template.find(data_mark);

    std::string page(page_template.substr(0, title_at));
    page += quote_markup(title);
    page += page_template.substr(0, data_at).substr(title_at + title_mark.size());
    page += fmt::format("{{\"title\":{},\n\"frames\":{},\n\"nodes\":{},\n{}}}", json_text(title),
                        frames_json(tree), nodes_json(tree), members);
    return page += page_template.substr(data_at + data_mark.size());
}

} // namespace

std::string flame_page(const Recording& recording, const Filter& filter,
                       const FlameRequest& request)
{
    Detail detail = request.detail;
    detail.states = true;
    CallTree tree;

    // One series serves every measure that weighs by period, since the page can pick its events.
    const Measure chosen = choose_measure(recording, filter, request.weight);
    Measure everything;
    for (EventId event = 0; event < recording.events().size(); ++event)
        everything.events.push_back(event);
    const Profile profile = make_profile(recording, filter, everything, detail, tree);
    std::vector<std::string> series{series_json(profile)};
    if (chosen.source != Measure::Source::period)
        series.push_back(series_json(make_profile(recording, filter, chosen, detail, tree)));

    std::vector<std::string> measures{measure_json(chosen, series.size() - 1)};
    for (const Measure& measure : all_measures(recording, filter)) {
        if (measure.name != chosen.name)
            measures.push_back(measure_json(measure, 0));
    }
    const std::string threads = json_array(
        recording.threads(), [](const Thread& thread) { return json_text(thread_name(thread)); });

    return fill_page(
        flame_title(request.title, recording.header()), tree,
        fmt::format(R"("series":[{}],"measures":[{}],"threads":{},"summaries":[{}],"inverted":{})",
                    fmt::join(series, ",\n"), fmt::join(measures, ","), threads,
                    summary_json("", profile.summary), request.inverted));
}

std::string flame_page(const Comparison& comparison)
{
    constexpr int shades = 20;
    std::vector<std::string> colors;
    for (int shade = -shades; shade <= shades; ++shade)
        colors.push_back(json_text(change_color(shade / double{shades})));

    return fill_page(
        flame_title(comparison), comparison.tree,
        fmt::format(R"("series":[{},{}],"measures":[{}],"summaries":[{},{}],"changeColors":[{}])",
                    series_json(comparison.before), series_json(comparison.after),
                    measure_json(comparison.measure, 0),
                    summary_json("Before: ", comparison.before.summary),
                    summary_json("After: ", comparison.after.summary), fmt::join(colors, ",")));
}

} // namespace cctrace
