// SPDX-License-Identifier: GPL-2.0-only
#include "base/error.hpp"
#include "cli/presentation.hpp"
#include "cli/reading.hpp"
#include "views/flame/flame_graph.hpp"
#include "views/flame/flame_style.hpp"
#include "views/output_file.hpp"
#include "views/report/json_output.hpp"

namespace cctrace {
namespace {

constexpr Help help{
    "diff [OPTION]... BEFORE AFTER",
    "Compare two recordings by each function's share of its own recording, so that\n"
    "their lengths and rates need not match. Functions are matched by name.",
    "  cctrace diff old.data new.data\n"
    "  cctrace diff old.data new.data --sort total --comm worker\n"
    "  cctrace diff old.data new.data -o change.html\n",
};

int diff(const Arguments& arguments)
{
    ReadingOptions reading;
    PresentationOptions presentation;
    std::vector<std::string> paths;
    std::string graph_path;
    Options options(help);
    options.operands(paths).value("output,o", "FILE", graph_path,
                                  "also draw a differential flame graph: .html or .svg");
    presentation.add(options);
    reading.add_profile(options);
    reading.add_interpreter(options);
    reading.add_filters(options);
    if (!options.parse(arguments))
        return 0;

    if (paths.size() != 2)
        throw Error("diff takes two recordings, as in 'cctrace diff old.data new.data'");
    const bool draws = options.given("output");
    const FlameFormat format = draws ? flame_format(graph_path) : FlameFormat::html;
    const TextStyle style = presentation.style(options);
    const bool by_total = presentation.by_total();

    const Input before = reading.open({paths[0]});
    const Input after = reading.open({paths[1]});
    Comparison comparison({before.recording, before.filter}, {after.recording, after.filter},
                          reading.weight(), reading.detail());
    if (draws) {
        std::vector<std::string> notices;
        std::vector<Finding> faults;
        for (const Input* side : {&before, &after}) {
            std::ranges::move(flame_notices(side->recording, side->filter),
                              std::back_inserter(notices));
            std::ranges::move(findings(side->recording, side->filter), std::back_inserter(faults));
        }
        OutputFile::write_all(graph_path, format == FlameFormat::html
                                              ? flame_page(comparison, faults, notices)
                                              : flame_picture(comparison, notices));
    }
    if (graph_path != "-") {
        comparison.rank(presentation.limit(options), by_total);
        presentation.print(presentation.json() ? to_json(comparison) : to_text(comparison, style),
                           style);
    }
    return 0;
}

const Command command("diff", "compare two recordings, as a table or a flame graph", diff);

} // namespace
} // namespace cctrace
