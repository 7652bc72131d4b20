// SPDX-License-Identifier: GPL-2.0-only
#include "views/export/export.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/reading.hpp"

#include <algorithm>

namespace cctrace {
namespace {

constexpr Help help{
    "export --format FORMAT [OPTION]...",
    "Write a profile for another tool. A stack weighs its number of samples, and a leak its\n"
    "bytes; waits, slow spans and any --weight that is a time are in microseconds.",
    "  cctrace export --format folded | flamegraph.pl > cpu.svg\n"
    "  cctrace export --format folded --event off-cpu\n"
    "  cctrace export --format pprof -o cpu.pb.gz && go tool pprof -top cpu.pb.gz\n"
    "  cctrace export --format speedscope --weight wall -o wall.json\n",
};

struct Format {
    std::string_view name;
    void (*write)(const Export&, OutputFile&);
    bool lines = false;
    bool binary = false;
};

constexpr std::array formats = {
    Format{.name = "folded", .write = write_folded},
    Format{.name = "pprof", .write = write_pprof, .lines = true, .binary = true},
    Format{.name = "speedscope", .write = write_speedscope},
};

const Format& find_format(const std::string& name)
{
    const auto* const format = std::ranges::find(formats, name, &Format::name);
    if (format != formats.end())
        return *format;
    throw Error("{}; give --format folded, pprof or speedscope",
                name.empty() ? "no format is given"
                             : fmt::format("'{}' is not a format", escape(name)));
}

void warn_of_other_events(const Input& input, const Measure& measure)
{
    for (EventId event = 0; event < input.recording.events().size(); ++event) {
        if (input.filter.accepts_event(event) && std::ranges::count(measure.events, event) == 0)
            return warn(fmt::format("exporting only {}; --event chooses among {}", measure.name,
                                    event_names(input.recording)));
    }
}

int export_profile(const Arguments& arguments)
{
    ReadingOptions reading;
    std::string format_name;
    std::string path = "-";
    Options options(help);
    reading.add_input(options);
    options.value("format,f", "FORMAT", format_name, "folded, pprof or speedscope")
        .value("output,o", "FILE", path, "where to write (the standard output)");
    reading.add_profile(options);
    reading.add_filters(options);
    if (!options.parse(arguments))
        return 0;

    const Format& format = find_format(format_name);
    if (format.binary && path == "-" && ::isatty(STDOUT_FILENO) != 0)
        throw Error("{} is a binary format, not for a terminal; give -o FILE", format.name);

    const Input input = reading.open();
    Detail detail = reading.detail();
    detail.lines = format.lines;
    const Export profile(input.recording, input.filter, reading.weight(), detail);
    if (reading.weight().empty())
        warn_of_other_events(input, profile.measure());
    if (profile.entries().empty())
        warn("there are no samples to export");

    OutputFile output(path);
    format.write(profile, output);
    output.finish();
    return 0;
}

const Command command("export", "write folded stacks, or a pprof or speedscope profile",
                      export_profile);

} // namespace
} // namespace cctrace
