// SPDX-License-Identifier: GPL-2.0-only
#include "capture/source_pass.hpp"

#include "capture/source_reader.hpp"

namespace cctrace {
namespace {

ElfSymbols symbols_of(const Device& device, const SeenFile& seen)
{
    if (UniqueFd image = device.open_file(seen.module_id).fd)
        return {std::move(image), seen.file.path};
    // It has been overwritten, but its debug file may still be there.
    return {seen.file.path, seen.file.build_id, seen.file.layout, {}};
}

std::vector<SourceQuery> queries_of(const Device& device, const SeenCode& code)
{
    std::vector<SourceQuery> queries;
    for (const SeenFile& seen : code.files)
        queries.push_back({seen.file.path, [&] { return symbols_of(device, seen); }, {}});
    for (LocationId id = 0; id < code.locations.size(); ++id) {
        const Location& location = code.locations[id].location;
        const FileKind kind = code.files[location.file].file.kind;
        if (kind == FileKind::elf || kind == FileKind::vdso)
            queries[location.file].locations.emplace_back(id, location);
    }
    return queries;
}

void write_names(std::span<const NamedLocation> names, Writer& writer)
{
    for (const auto& [location, name] : names) {
        // A downloaded file may bring a symbol without lines. One that has changed brings neither.
        if (!name.symbol.empty() || !name.source.empty())
            writer.name(location, name);
    }
}

} // namespace

void add_source_lines(const Device& device, const SeenCode& code, SharedWriter& writer,
                      int cancel_fd)
{
    const auto receive = [&](std::span<const NamedLocation> names) {
        return writer.use([&](Writer& to) { write_names(names, to); });
    };
    if (!read_sources(queries_of(device, code), receive, cancel_fd))
        warn("some source lines are left out; 'cctrace symbolize' adds them");
}

} // namespace cctrace
