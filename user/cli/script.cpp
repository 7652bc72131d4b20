// SPDX-License-Identifier: GPL-2.0-only
#include "views/export/script.hpp"
#include "cli/reading.hpp"

namespace cctrace {
namespace {

constexpr Help help{
    "script [OPTION]...",
    "Print every sample with its call chain, in time order, as 'perf script' does.\n"
    "A chain that is cut ends in a frame '[incomplete: REASON]'.",
    "  cctrace script | less\n"
    "  cctrace script --lines --symbol malloc\n"
    "  cctrace script -e off-cpu --wakers --tid 4242\n"
    "  cctrace script > profile.txt      # for profiler.firefox.com\n",
};

int script(const Arguments& arguments)
{
    ReadingOptions reading;
    ScriptOptions settings;
    Options options(help);
    reading.add_input(options);
    reading.add_frames(options);
    options.flag("lines", settings.lines, "print each frame's source file and line below it")
        .flag("wakers", settings.wakers, "print the chain that ended each wait, as a sample");
    reading.add_filters(options);
    options.needless({"show-info", "full-source-path"})
        .refused({"fields,F=", "ns"}, "the columns are fixed, and --lines adds source lines");
    if (!options.parse(arguments))
        return 0;

    settings.detail = reading.detail();
    const Input input = reading.open();
    OutputFile output("-");
    write_script(input.recording, input.filter, settings, output);
    output.finish();
    return 0;
}

const Command command("script", "print every sample, as 'perf script' does", script);

} // namespace
} // namespace cctrace
