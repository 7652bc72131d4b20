// SPDX-License-Identifier: GPL-2.0-only
#include "naming/source_pass.hpp"

#include "base/error.hpp"
#include "symbols/source_reader.hpp"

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
        if (is_elf(code.files[location.file].file.kind))
            queries[location.file].locations.emplace_back(id, location);
    }
    return queries;
}

} // namespace

Findings find_source_lines(const Device& device, const SeenCode& code, int cancel_fd)
{
    Findings findings;
    const auto receive = [&](std::span<const NamedLocation> names) {
        // A downloaded file may bring a symbol without lines. One that has changed brings neither.
        for (const NamedLocation& named : names) {
            if (!named.name.symbol.empty() || !named.name.source.empty())
                findings.names.push_back(named);
        }
        return true;
    };
    if (!read_sources(queries_of(device, code), receive, cancel_fd))
        warn("some source lines are left out; 'cctrace symbolize' adds them");
    return findings;
}

} // namespace cctrace
