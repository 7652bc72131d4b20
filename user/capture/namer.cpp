// SPDX-License-Identifier: GPL-2.0-only
#include "capture/namer.hpp"

#include "capture/kernel_symbol.hpp"
#include "capture/table_server.hpp"

namespace cctrace {

void Namer::name(const SeenCode& code)
{
    const auto first = static_cast<LocationId>(code_.locations.size());
    code_.append(code);

    // File by file, so that each is opened once however many there are.
    struct Work {
        std::vector<LocationId> unnamed;
        std::vector<LocationId> stopping_points;
    };
    std::map<FileId, Work> by_file;
    for (LocationId id = first; id < code_.locations.size(); ++id)
        by_file[code_.locations[id].location.file].unnamed.push_back(id);
    for (const LocationId id : code.stopping_points)
        by_file[code_.locations[id].location.file].stopping_points.push_back(id);

    for (const auto& [file, work] : by_file) {
        try {
            name_in(file, work.unnamed);
            note_rules(file, work.stopping_points);
        } catch (const std::exception&) {
            // A file that cannot be understood goes without names; the others get theirs.
        }
    }
}

void Namer::refresh_perf_maps(bool last)
{
    for (const auto& [file, locations] : jit_locations_) {
        if (last || perf_maps_.contains(file))
            name_jit(file, false);
    }
    write_names();
}

void Namer::name_in(FileId file, const std::vector<LocationId>& locations)
{
    if (locations.empty())
        return;
    switch (code_.files[file].file.kind) {
    case FileKind::kernel:
    case FileKind::kernel_module:
        for (const LocationId id : locations)
            name_kernel(id);
        break;
    case FileKind::elf:
    case FileKind::vdso:
        name_elf(file, locations);
        break;
    case FileKind::jit:
        for (const LocationId id : locations)
            jit_locations_[file].push_back({id, {}});
        name_jit(file, true);
        break;
    }
    write_names();
}

void Namer::name_kernel(LocationId id)
{
    const auto& [frame, location] = code_.locations[id];
    // The others came with their names, since their code may be gone by now.
    if ((frame & CCTRACE_FRAME_KIND) != CCTRACE_FRAME_KERNEL)
        return;
    const std::uint64_t inside = location.address - (location.exact ? 0 : 1);
    CodeName name = parse_kernel_symbol(device_.kernel_symbol(inside), inside).name;
    if (!name.symbol.empty())
        names_.push_back({id, std::move(name)});
}

void Namer::name_elf(FileId file, const std::vector<LocationId>& locations)
{
    SeenFile& seen = code_.files[file];
    ElfSymbols& symbols = symbols_.get(
        file, [&] { return ElfSymbols(device_.open_file(seen.module_id).fd, seen.file.path); });
    if (seen.file.layout.empty()) {
        seen.file.build_id = symbols.build_id();
        seen.file.layout = symbols.layout();
        writer_.use([&](Writer& writer) { writer.update_file(file, seen.file); });
    }
    std::vector<ElfSymbols::Place> places;
    places.reserve(locations.size());
    for (const LocationId id : locations) {
        const Location& location = code_.locations[id].location;
        places.push_back({location.address, location.exact});
    }
    auto id = locations.begin();
    for (CodeName& name : symbols.names(places))
        names_.push_back({*id++, std::move(name)});
}

void Namer::name_jit(FileId file, bool has_new_locations)
{
    PerfMap& map = perf_maps_.get(file, [&] {
        CodeFile process = device_.open_file(code_.files[file].module_id);
        return PerfMap(std::move(process.fd), std::move(process.perf_map));
    });
    if (!map.refresh() && !has_new_locations)
        return;

    // A location keeps its first name. If other code takes its place, later samples get another.
    std::erase_if(jit_locations_[file], [&](JitLocation& jit) {
        const auto& [frame, location] = code_.locations[jit.id];
        CodeName name = map.name(location.address, location.exact);
        if (name.symbol.empty() || name.symbol == jit.symbol)
            return false;
        if (!jit.symbol.empty()) {
            retired_.push_back(frame);
            return true;
        }
        jit.symbol = name.symbol;
        names_.push_back({jit.id, std::move(name)});
        return false;
    });
}

void Namer::note_rules(FileId file, const std::vector<LocationId>& locations)
{
    const SeenFile& seen = code_.files[file];
    if (locations.empty() || seen.file.kind == FileKind::jit)
        return;
    CodeFile image = device_.open_file(seen.module_id);
    if (!image.fd)
        return;
    TableCompiler compiler = compiler_for(std::move(image));
    for (const LocationId id : locations) {
        const Location& location = code_.locations[id].location;
        const std::string rule = compiler.describe(location.address - (location.exact ? 0 : 1));
        writer_.use([&](Writer& writer) { writer.note_rule(id, rule); });
    }
}

void Namer::write_names()
{
    if (names_.empty())
        return;
    writer_.use([&](Writer& writer) {
        for (const auto& [location, name] : names_)
            writer.name(location, name);
    });
    names_.clear();
}

} // namespace cctrace
