// SPDX-License-Identifier: GPL-2.0-only
#include "views/report/report.hpp"
#include "base/error.hpp"
#include "cli/presentation.hpp"
#include "cli/reading.hpp"
#include "views/output_file.hpp"
#include "views/report/json_output.hpp"

namespace cctrace {
namespace {

constexpr Help help{
    "report [OPTION]...",
    "Print a recording's summary, its hottest functions and a call tree, or the\n"
    "views that the options name. A recording with waits gets a wall-clock view.",
    "  cctrace report\n"
    "  cctrace report --bottom-up --min-percent 5\n"
    "  cctrace report --callers malloc\n"
    "  cctrace report --by line --symbol parse_header\n"
    "  cctrace report --wall --no-kernel\n"
    "  cctrace report -e kmem:kmalloc --weight bytes_alloc\n",
};

struct ViewOptions {
    void add(Options& options)
    {
        options.flag("flat", flat, "the table of functions")
            .value("by", "KEY", tables,
                   "a table by function, file, source, line, thread, process or event")
            .flag("top-down", top_down, "the call tree, from the roots")
            .flag("bottom-up", bottom_up, "the call tree, from the leaves")
            .value("callers", "FUNCTION", callers, "who calls a function; may be a glob")
            .value("callees", "FUNCTION", callees, "what a function calls; may be a glob");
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
    std::vector<std::string> tables;
    std::vector<std::string> callers;
    std::vector<std::string> callees;
};

int report(const Arguments& arguments)
{
    ReadingOptions reading;
    ViewOptions views;
    PresentationOptions presentation;
    ReportRequest request;
    bool wall = false;
    bool no_fold = false;
    Options options(help);
    reading.add_input(options);
    views.add(options);
    options.flag("wall", wall, "the wall-clock view alone; the same as --weight wall")
        .value("min-percent", "P", request.pruning.min_percent,
               "leave smaller branches out of trees (1)")
        .value("max-depth", "N", request.pruning.max_depth, "levels of a tree (0, which is all)")
        .flag("no-fold", no_fold, "show every round of a recursion");
    presentation.add(options);
    reading.add_profile(options);
    reading.add_filters(options);
    if (!options.parse(arguments))
        return 0;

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
    const TextStyle style = presentation.style(options);

    const Input input = reading.open();
    const Report result = make_report(input.recording, input.filter, request);
    OutputFile::write_all("-", presentation.json() ? to_json(result) : to_text(result, style));
    return 0;
}

const Command command("report", "print the summary, the hottest functions and a call tree", report);

} // namespace
} // namespace cctrace
