// SPDX-License-Identifier: GPL-2.0-only
#include "views/explain/explain.hpp"
#include "cli/reading.hpp"
#include "terminal/pager.hpp"
#include "views/output_file.hpp"

namespace cctrace {
namespace {

constexpr Help help{
    "explain [OPTION]...",
    "Say why call chains are incomplete: where they stop, the unwind rule found there, and\n"
    "what would fix them.",
    "  cctrace explain\n"
    "  cctrace explain --comm node --limit 0\n",
};

int explain_chains(const Arguments& arguments)
{
    ReadingOptions reading;
    unsigned limit = 10;
    Options options(help);
    reading.add_input(options);
    options.value("limit,n", "N", limit, "functions to list for each ending (10; 0 is all)");
    reading.add_filters(options);
    if (!options.parse(arguments))
        return 0;

    const Input input = reading.open();
    const std::string text = explain(input.recording, input.filter, limit);
    if (!show_in_pager(text, Terminal::detect("never")))
        OutputFile::write_all("-", text);
    return 0;
}

const Command command("explain", "say why call chains are incomplete, and what would fix them",
                      explain_chains);

} // namespace
} // namespace cctrace
