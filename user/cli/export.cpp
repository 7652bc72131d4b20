// SPDX-License-Identifier: GPL-2.0-only
#include "views/export/export.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/reading.hpp"
#include "views/export/perf_data.hpp"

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
    "  cctrace export --format speedscope --weight wall -o wall.json\n"
    "  cctrace export --format perf -o perf.data && perf report\n",
};

struct Format {
    std::string_view name;
    void (*write)(const Export&, OutputFile&) = nullptr; ///< null if it keeps each sample
    bool lines = false;                                  ///< and addresses
    bool binary = false;
};

constexpr std::array formats = {
    Format{.name = "folded", .write = write_folded},
    Format{.name = "pprof", .write = write_pprof, .lines = true, .binary = true},
    Format{.name = "perf", .binary = true},
    Format{.name = "speedscope", .write = write_speedscope},
};

const Format& find_format(const std::string& name)
{
    const auto* const format = std::ranges::find(formats, name, &Format::name);
    if (format != formats.end())
        return *format;
    throw Error("{}; give --format folded, pprof or speedscope, or perf",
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
    options.value("format,f", "FORMAT", format_name, "folded, pprof, speedscope or perf")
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
    if (format.write == nullptr) {
        if (!reading.weight().empty())
            throw Error("perf weighs each sample by its period; leave out --weight");
        OutputFile output(path);
        write_perf_data(input.recording, input.filter, detail, output);
        output.finish();
        return 0;
    }
    detail.lines = detail.addresses = format.lines;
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

const Command command("export", "write folded stacks, or a file for pprof, speedscope or perf",
                      export_profile);

} // namespace
} // namespace cctrace
