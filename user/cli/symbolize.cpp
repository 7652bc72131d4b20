// SPDX-License-Identifier: GPL-2.0-only
#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "cli/reading.hpp"
#include "recording/recording.hpp"
#include "recording/series.hpp"
#include "symbols/kernel_lines.hpp"
#include "symbols/perf_map.hpp"
#include "symbols/source_reader.hpp"

#include <fcntl.h>

#include <filesystem>
#include <map>

namespace cctrace {
namespace {

constexpr Help help{
    "symbolize [OPTION]... [PATH]...",
    "Add the function names, inlined frames and source lines that a recording lacks.\n"
    "Each PATH is a debug file, an unstripped binary, a directory with some below it,\n"
    "or a perf-PID.map. The recorded paths, /usr/lib/debug and the servers in\n"
    "DEBUGINFOD_URLS are tried too. Only files of the very build that ran are used, and\n"
    "no name is taken away.",
    "  sudo apt install libc6-dbg && cctrace symbolize\n"
    "  cctrace symbolize -i server.data build/server.debug\n"
    "  jcmd 4242 Compiler.perfmap && cctrace symbolize\n"
    "  cctrace symbolize ~/linux/vmlinux ~/driver/driver.ko\n"
    "  DEBUGINFOD_URLS=https://debuginfod.debian.net cctrace symbolize\n",
};

/// What happened to the addresses of one file.
struct Tally {
    std::uint64_t new_names = 0;
    std::uint64_t new_lines = 0;
    std::uint64_t unnamed = 0;
};

/// Fills the gaps in `name`, and returns whether there were any that `found` could fill.
bool fill(CodeName& name, const CodeName& found, Tally& tally)
{
    const bool gains_symbol = name.symbol.empty() && !found.symbol.empty();
    const bool gains_source = name.source.empty() && !found.source.empty();
    if (gains_symbol) {
        name.symbol = found.symbol;
        name.start = found.start;
    }
    if (gains_source) {
        name.source = found.source;
        name.callee = found.callee;
    }
    if (!name.source.empty())
        name.source.back().function = name.symbol;
    tally.new_names += gains_symbol ? 1 : 0;
    tally.new_lines += gains_source ? 1 : 0;
    tally.unnamed += name.symbol.empty() ? 1 : 0;
    return gains_symbol || gains_source;
}

bool is_perf_map(const std::string& path)
{
    return matches_glob("perf-*.map", std::string(base_name(path)));
}

/// The one that the user gave, or else the recorded one, unless an earlier process wrote that.
Describer open_perf_map(const File& file, const Header& header, std::span<const std::string> given)
{
    const auto found = std::ranges::find(given, base_name(file.path), base_name);
    std::error_code error;
    std::string path = std::filesystem::canonical(found != given.end() ? *found : file.path, error);
    if (found == given.end() &&
        FileStamp::of(open_regular(path).get()).modified / 1'000'000'000 < header.unix_time)
        path.clear();

    const auto map = std::make_shared<PerfMap>(UniqueFd(::open("/", O_PATH | O_CLOEXEC)), path);
    map->refresh();
    return Describer([=](LocationId, const Location& location) {
        return map->name(location.address, location.exact);
    });
}

std::vector<SourceQuery> queries_for_gaps(const Recording& recording, const DebugSearch& search,
                                          const std::vector<std::string>& perf_maps)
{
    std::vector<SourceQuery> queries;
    for (const File& file : recording.files()) {
        const auto open = [&]() -> Describer {
            if (file.kind == FileKind::jit)
                return open_perf_map(file, recording.header(), perf_maps);
            if (is_elf(file.kind))
                return ElfSymbols(file.path, file.build_id, file.layout, search);
            return Describer([&, lines = std::make_shared<KernelLines>(file, search)](
                                 LocationId id, const Location& location) {
                return lines->with_source(recording.name(id), location.inside());
            });
        };
        queries.push_back({file.path, open, {}});
    }
    for (LocationId id = 0; id < recording.stored_locations(); ++id) {
        const Location& location = recording.locations()[id];
        const CodeName& name = recording.name(id);
        const File& file = recording.files()[location.file];
        const bool has_lines =
            is_elf(file.kind) || (is_kernel(file.kind) && !file.build_id.empty());
        if (has_lines
                ? (name.symbol.empty() || name.source.empty()) && !name.symbol.ends_with("@plt")
                : file.kind == FileKind::jit && name.symbol.empty())
            queries[location.file].locations.emplace_back(id, location);
    }
    return queries;
}

std::string what_names(const File& file)
{
    if (file.kind == FileKind::jit)
        return "its runtime must write that map";
    return file.build_id.empty() ? "it has no build id" : "build id " + escape(file.build_id);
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
                            format_count(tally.unnamed, "location"), what_names(file));
    return text;
}

void check_perf_maps(const std::vector<std::string>& files, std::vector<std::string> perf_maps,
                     const std::string& input)
{
    for (auto path = files.begin(); path != files.end() && !perf_maps.empty(); ++path) {
        const Recording recording(*path);
        for (const File& file : recording.files())
            std::erase_if(perf_maps,
                          [&](auto& map) { return base_name(map) == base_name(file.path); });
    }
    if (!perf_maps.empty())
        throw Error(
            "no process in {} would have written {}; keep the name that its runtime gave it",
            escape(input), escape(base_name(perf_maps.front())));
}

void add_names(const Recording& recording, const DebugSearch& search,
               const std::vector<std::string>& perf_maps)
{
    warn_of_damage(recording);
    std::vector<NamedLocation> names;
    std::map<FileId, Tally> tallies;
    read_sources(queries_for_gaps(recording, search, perf_maps),
                 [&](std::span<const NamedLocation> answers) {
                     for (const auto& [id, found] : answers) {
                         CodeName name = recording.name(id);
                         if (fill(name, found, tallies[recording.locations()[id].file]))
                             names.push_back({id, std::move(name)});
                     }
                     return true;
                 });
    if (!names.empty())
        recording.append_names(names);

    for (const auto& [file, tally] : tallies)
        fmt::print("{}", describe(recording.files()[file], tally));
    fmt::print("{} {}\n", names.empty() ? "Found nothing to add to" : "Updated", recording.label());
}

int symbolize(const Arguments& arguments)
{
    std::string input = "cctrace.data";
    std::vector<std::string> paths;
    Options options(help);
    options.value("input,i", "FILE", input,
                  "the recording to add to, or a folder of them (cctrace.data)");
    if (!options.operands(paths).parse(arguments))
        return 0;
    if (input == "-")
        throw Error("names cannot be added to the standard input; give -i a file");

    DebugSearch search;
    std::vector<std::string> perf_maps;
    for (const std::string& path : paths) {
        if (is_perf_map(path) && open_regular(path))
            perf_maps.push_back(path);
        else
            search.add(path);
    }
    const std::vector<std::string> files = find_recordings({input});
    check_perf_maps(files, perf_maps, input);
    for (const std::string& file : files)
        add_names(Recording(file), search, perf_maps);
    return 0;
}

const Command command("symbolize", "add names and source lines to a recording, from debug files",
                      symbolize);

} // namespace
} // namespace cctrace
