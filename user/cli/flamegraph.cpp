// SPDX-License-Identifier: GPL-2.0-only
#include "cli/reading.hpp"
#include "views/flame/flame_graph.hpp"
#include "views/output_file.hpp"

#include <fmt/core.h>

namespace cctrace {
namespace {

constexpr Help help{
    "flamegraph [OPTION]...",
    "Draw a flame graph. An .html file is one page that needs no network, with zoom,\n"
    "search, a timeline of each thread and a table of functions. An .svg file is a\n"
    "static picture.",
    "  cctrace flamegraph -o profile.html\n"
    "  cctrace flamegraph --weight wall --comm nginx -o waits.svg\n"
    "  cctrace flamegraph -e kmem:kmalloc --weight bytes_alloc --inverted -o bytes.svg\n",
};

int flamegraph(const Arguments& arguments)
{
    ReadingOptions reading;
    FlameRequest request;
    std::string path = "flamegraph.html";
    bool fold = false;
    Options options(help);
    reading.add_input(options);
    options.value("output,o", "FILE", path, "an .html or .svg file (flamegraph.html)")
        .value("title", "TEXT", request.title, "the heading (the recorded command)")
        .flag("inverted", request.inverted, "start from the leaves")
        .flag("fold", fold, "show one round of each recursion");
    reading.add_profile(options);
    reading.add_interpreter(options);
    reading.add_filters(options);
    if (!options.parse(arguments))
        return 0;

    const FlameFormat format = flame_format(path);
    request.weight = reading.weight();
    request.detail = reading.detail();
    request.detail.folded = fold;

    const auto [recording, filter] = reading.open();
    OutputFile::write_all(path, format == FlameFormat::html
                                    ? flame_page(recording, filter, request)
                                    : flame_picture(recording, filter, request));
    if (!options.given("output"))
        fmt::print(stderr, "Wrote {}\n", path);
    return 0;
}

const Command command("flamegraph", "draw a flame graph, as a page or a picture", flamegraph);

} // namespace
} // namespace cctrace
