// SPDX-License-Identifier: GPL-2.0-only
#include "views/report/report.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/presentation.hpp"
#include "cli/reading.hpp"
#include "views/output_file.hpp"
#include "views/report/fit.hpp"
#include "views/report/json_output.hpp"

namespace cctrace {
namespace {

constexpr Help help{
    "report [OPTION]...",
    "Print a recording's summary, its hottest functions and a call tree, or the\n"
    "views that the options name. A recording with waits gets a wall-clock view.\n"
    "On a terminal the default report is brief, and fits the window.",
    "  cctrace report\n"
    "  cctrace report --bottom-up --min-percent 5\n"
    "  cctrace report --callers malloc\n"
    "  cctrace report --by line --symbol parse_header\n"
    "  cctrace report --wall --no-kernel\n"
    "  cctrace report -e kmem:kmalloc --weight bytes_alloc\n"
    "  cctrace report --longest --histogram\n"
    "  cctrace report --where 'ret < 0' --by field:ret\n",
};

struct ViewOptions {
    void add(Options& options)
    {
        options.flag("flat", flat, "the table of functions")
            .value("by", "KEY", tables,
                   "a table by function, file, source, line, thread, process, event, comm, cpu or "
                   "field:NAME")
            .flag("top-down", top_down, "the call tree, from the roots")
            .flag("bottom-up", bottom_up, "the call tree, from the leaves")
            .value("callers", "FUNCTION", callers, "who calls a function; may be a glob")
            .value("callees", "FUNCTION", callees, "what a function calls; may be a glob")
            .hidden_optional("call-graph,g", call_graphs)
            .hidden_flag("inverted,G", inverted)
            .needless({"hierarchy", "forced,f"})
            .refused({"dsos,d="}, "--by file is a table of binaries, and --symbol picks chains")
            .refused({"max-stack="}, "--max-depth limits a tree");
    }

    /// perf's -g takes a list such as "graph,0.5,caller", whose number is a least percentage.
    void read_call_graphs(Pruning& pruning)
    {
        for (const std::string& list : call_graphs) {
            for (const std::string& word : split(list, ",")) {
                if (word == "folded")
                    throw Error("for folded stacks, run 'cctrace export --format folded'");
                if (word.find('.') != word.npos || word == "0")
                    pruning.min_percent = parse_number<double>(word).value_or(-1);
                inverted |= word == "caller";
                bottom_up |= word == "callee";
                flat |= word == "none" || word == "callee";
            }
        }
        flat |= inverted;
        top_down |= inverted;
        flat &= tables.empty() || (call_graphs.empty() && !inverted);
    }

    [[nodiscard]] std::vector<View> views() const
    {
        std::vector<View> views;
        if (flat)
            views.push_back({View::Kind::function});
        for (const std::string& name : tables)
            views.push_back(View::table(name));
        if (top_down)
            views.push_back({View::Kind::top_down});
        if (bottom_up)
            views.push_back({View::Kind::bottom_up});
        for (const std::string& pattern : callers)
            views.push_back({View::Kind::callers, pattern});
        for (const std::string& pattern : callees)
            views.push_back({View::Kind::callees, pattern});
        return views;
    }

    bool flat = false;
    bool top_down = false;
    bool bottom_up = false;
    bool inverted = false;
    std::vector<std::string> call_graphs;
    std::vector<std::string> tables;
    std::vector<std::string> callers;
    std::vector<std::string> callees;
};

/// Our -n takes a number, and perf's, which adds a column that we always have, takes none.
Arguments without_bare_n(Arguments arguments)
{
    for (auto word = arguments.begin(); word != arguments.end(); ++word) {
        if (*word == "-n" && (word + 1 == arguments.end() ||
                              (word[1].starts_with('-') && !parse_number<long long>(word[1]))))
            *word = "--show-nr-samples";
    }
    return arguments;
}

int report(const Arguments& arguments)
{
    ReadingOptions reading;
    ViewOptions views;
    PresentationOptions presentation;
    ReportRequest request;
    std::vector<std::string> percent_limits;
    bool wall = false;
    bool no_fold = false;
    bool brief = false;
    bool full = false;
    Options options(help);
    reading.add_input(options);
    views.add(options);
    options.flag("brief", brief, "the short report, as on a terminal")
        .flag("full", full, "the long report, as in a pipe")
        .flag("wall", wall, "the wall-clock view alone; the same as --weight wall")
        .flag("longest", request.longest, "the longest spans or waits, each with its chain")
        .optional("histogram", "[FIELD]", request.histograms,
                  "how durations, or the values of a number field, are spread")
        .value("min-percent", "P", request.pruning.min_percent,
               "leave smaller branches out of trees (1)")
        .value("max-depth", "N", request.pruning.max_depth, "levels of a tree (0, which is all)")
        .flag("no-fold", no_fold, "show every round of a recursion")
        .hidden_value("percent-limit", percent_limits);
    presentation.add(options);
    reading.add_profile(options);
    reading.add_interpreter(options);
    reading.add_filters(options);
    if (!options.parse(without_bare_n(arguments)))
        return 0;

    std::ranges::move(presentation.tables(), std::back_inserter(views.tables));
    views.read_call_graphs(request.pruning);
    for (const std::string& limit : percent_limits)
        request.pruning.min_percent = parse_number<double>(limit).value_or(-1);
    if (wall && !reading.weight().empty() && reading.weight() != "wall")
        throw Error("--wall weighs by wall-clock time; leave out --weight");
    if (!(request.pruning.min_percent >= 0 && request.pruning.min_percent <= 100))
        throw Error("--min-percent takes a number from 0 to 100");
    request.weight = wall ? "wall" : reading.weight();
    request.views = views.views();
    request.detail = reading.detail();
    request.detail.folded = !no_fold;
    request.limit = presentation.limit(options);
    request.by_total = presentation.by_total();
    TextStyle style = presentation.style(options);

    const bool asks_for_more =
        full || presentation.json() || !request.names_no_view() ||
        std::ranges::any_of(
            std::array{"limit", "min-percent", "percent-limit", "max-depth", "no-fold"},
            [&](const char* name) { return options.given(name); });
    if (brief && asks_for_more)
        throw Error("--brief chooses what to show; leave out views, limits, --full and --json");
    style.brief = request.brief = brief || (style.terminal.is_screen && !asks_for_more);

    const Input input = reading.open();
    const Report result = make_report(input.recording, input.filter, request);
    if (request.brief)
        OutputFile::write_all("-", fit_to_screen(result, style));
    else
        presentation.print(presentation.json() ? to_json(result) : to_text(result, style), style);
    return 0;
}

const Command command("report", "print the summary, the hottest functions and a call tree", report);

} // namespace
} // namespace cctrace
