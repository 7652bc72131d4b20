// SPDX-License-Identifier: GPL-2.0-only
#include "base/error.hpp"
#include "base/progress_bar.hpp"
#include "base/text.hpp"
#include "cli/options.hpp"
#include "recording/recording.hpp"
#include "symbols/elf_symbols.hpp"

#include <map>

namespace cctrace {
namespace {

constexpr Help help{
    "symbolize [OPTION]... [PATH]...",
    "Add the function names, inlined frames and source lines that a recording lacks.\n"
    "Each PATH is a debug file, an unstripped binary or a directory with some below it.\n"
    "The recorded paths, /usr/lib/debug and the servers in DEBUGINFOD_URLS are tried\n"
    "too. Only files of the very build that ran are used, and no name is taken away.",
    "  sudo apt install libc6-dbg && cctrace symbolize\n"
    "  cctrace symbolize -i server.data build/server.debug\n"
    "  DEBUGINFOD_URLS=https://debuginfod.debian.net cctrace symbolize\n",
};

/// What happened to the addresses of one file.
struct Tally {
    std::uint64_t new_names = 0;
    std::uint64_t new_lines = 0;
    std::uint64_t unnamed = 0;
};

/// Fills the gaps in `name`, and returns whether there were any that `found` could fill.
bool fill(CodeName& name, CodeName found, Tally& tally)
{
    const bool gains_symbol = name.symbol.empty() && !found.symbol.empty();
    const bool gains_source = name.source.empty() && !found.source.empty();
    if (gains_symbol) {
        name.symbol = std::move(found.symbol);
        name.start = found.start;
    }
    if (gains_source)
        name.source = std::move(found.source);
    if (!name.source.empty())
        name.source.back().function = name.symbol;
    tally.new_names += gains_symbol ? 1 : 0;
    tally.new_lines += gains_source ? 1 : 0;
    tally.unnamed += name.symbol.empty() ? 1 : 0;
    return gains_symbol || gains_source;
}

std::map<FileId, std::vector<LocationId>> locations_with_gaps(const Recording& recording)
{
    std::map<FileId, std::vector<LocationId>> by_file;
    for (LocationId id = 0; id < recording.locations().size(); ++id) {
        const FileId file = recording.locations()[id].file;
        const FileKind kind = recording.files()[file].kind;
        const CodeName& name = recording.name(id);
        if ((kind == FileKind::elf || kind == FileKind::vdso) &&
            (name.symbol.empty() || name.source.empty()) && !name.symbol.ends_with("@plt"))
            by_file[file].push_back(id);
    }
    return by_file;
}

std::string describe(const File& file, const Tally& tally)
{
    std::string text;
    if (tally.new_names + tally.new_lines != 0)
        text += fmt::format("{}: added {} and {}\n", escape(file.path),
                            format_count(tally.new_names, "name"),
                            format_count(tally.new_lines, "source line"));
    if (tally.unnamed != 0)
        text += fmt::format("{}: still no name for {} ({})\n", escape(file.path),
                            format_count(tally.unnamed, "location"),
                            file.build_id.empty() ? "it has no build id"
                                                  : "build id " + escape(file.build_id));
    return text;
}

/// One file's DWARF is in memory at a time. Returns the report.
std::string find_names(const Recording& recording, const DebugSearch& search,
                       std::vector<NamedLocation>& names)
{
    const auto by_file = locations_with_gaps(recording);
    ProgressBar progress("Reading debug files", by_file.size());
    std::string report;
    for (const auto& [file_id, locations] : by_file) {
        const File& file = recording.files()[file_id];
        ElfSymbols symbols(file.path, file.build_id, file.layout, search);
        Tally tally;
        for (const LocationId id : locations) {
            const Location& location = recording.locations()[id];
            CodeName name = recording.name(id);
            if (fill(name, symbols.name_with_source(location.address, location.exact), tally))
                names.push_back({id, std::move(name)});
        }
        report += describe(file, tally);
        progress.advance();
    }
    return report;
}

int symbolize(const Arguments& arguments)
{
    std::string input = "cctrace.data";
    std::vector<std::string> paths;
    Options options(help);
    options.value("input,i", "FILE", input, "the recording to add to (cctrace.data)");
    if (!options.operands(paths).parse(arguments))
        return 0;
    if (input == "-")
        throw Error("names cannot be added to the standard input; give -i a file");

    DebugSearch search;
    for (const std::string& path : paths)
        search.add(path);
    const Recording recording(input);
    recording.warn_of_damage();

    std::vector<NamedLocation> names;
    const std::string report = find_names(recording, search, names);
    if (!names.empty())
        recording.append_names(names);
    fmt::print("{}{} {}\n", report, names.empty() ? "Found nothing to add to" : "Updated",
               escape(input));
    return 0;
}

const Command command("symbolize", "add names and source lines to a recording, from debug files",
                      symbolize);

} // namespace
} // namespace cctrace
