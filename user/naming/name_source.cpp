// SPDX-License-Identifier: GPL-2.0-only
#include "naming/name_source.hpp"

#include "session/open_files.hpp"
#include "symbols/elf_symbols.hpp"
#include "symbols/perf_map.hpp"
#include "transcribe/kernel_symbol.hpp"

namespace cctrace {
namespace {

/// For the kernel's image. Other kernel code comes with its names, since it may be gone by now.
class KernelNames final : public NameSource {
public:
    explicit KernelNames(const Device& device) : device_(device) {}

    void name(SeenCode& code, FileId, std::span<const LocationId> locations,
              Findings& findings) override
    {
        for (const LocationId id : locations) {
            const auto& [frame, location] = code.locations[id];
            if ((frame & CCTRACE_FRAME_KIND) != CCTRACE_FRAME_KERNEL)
                continue;
            CodeName name =
                parse_kernel_symbol(device_.kernel_symbol(location.inside()), location.inside())
                    .name;
            if (!name.symbol.empty())
                findings.names.push_back({id, std::move(name)});
        }
    }

private:
    const Device& device_;
};

class ElfNames final : public NameSource {
public:
    explicit ElfNames(const Device& device) : device_(device) {}

    void name(SeenCode& code, FileId file, std::span<const LocationId> locations,
              Findings& findings) override
    {
        SeenFile& seen = code.files[file];
        ElfSymbols& symbols = symbols_.get(
            file, [&] { return ElfSymbols(device_.open_file(seen.module_id).fd, seen.file.path); });
        if (seen.file.layout.empty()) {
            seen.file.build_id = symbols.build_id();
            seen.file.layout = symbols.layout();
            findings.files.emplace_back(file, seen.file);
        }
        std::vector<ElfSymbols::Place> places;
        places.reserve(locations.size());
        for (const LocationId id : locations) {
            const Location& location = code.locations[id].location;
            places.push_back({location.address, location.exact});
        }
        auto id = locations.begin();
        for (CodeName& name : symbols.names(places))
            findings.names.push_back({*id++, std::move(name)});
    }

private:
    const Device& device_;
    OpenFiles<ElfSymbols> symbols_;
};

/// For generated code, from its runtime's perf map.
class JitNames final : public NameSource {
public:
    explicit JitNames(const Device& device) : device_(device) {}

    void name(SeenCode& code, FileId file, std::span<const LocationId> locations,
              Findings& findings) override
    {
        for (const LocationId id : locations)
            locations_[file].push_back({id, {}});
        update(code, file, true, findings);
    }

    /// Until the last time, it leaves out the maps that have been closed for lack of use.
    void refresh(const SeenCode& code, bool last, Findings& findings) override
    {
        for (const auto& [file, locations] : locations_) {
            if (last || perf_maps_.contains(file))
                update(code, file, false, findings);
        }
    }

private:
    struct JitLocation {
        LocationId id;
        std::string symbol;
    };

    void update(const SeenCode& code, FileId file, bool has_new_locations, Findings& findings)
    {
        PerfMap& map = perf_maps_.get(file, [&] {
            CodeFile process = device_.open_file(code.files[file].module_id);
            return PerfMap(std::move(process.fd), std::move(process.perf_map));
        });
        if (!map.refresh() && !has_new_locations)
            return;

        // A location keeps its first name. If other code takes its place, later samples get
        // another.
        std::erase_if(locations_[file], [&](JitLocation& jit) {
            const auto& [frame, location] = code.locations[jit.id];
            CodeName name = map.name(location.address, location.exact);
            if (name.symbol.empty() || name.symbol == jit.symbol)
                return false;
            if (!jit.symbol.empty()) {
                findings.retired.push_back(frame);
                return true;
            }
            jit.symbol = name.symbol;
            findings.names.push_back({jit.id, std::move(name)});
            return false;
        });
    }

    const Device& device_;
    OpenFiles<PerfMap> perf_maps_;
    std::map<FileId, std::vector<JitLocation>> locations_;
};

} // namespace

std::unique_ptr<NameSource> make_name_source(FileKind kind, const Device& device)
{
    switch (kind) {
    case FileKind::kernel:
        return std::make_unique<KernelNames>(device);
    case FileKind::elf:
    case FileKind::vdso:
        return std::make_unique<ElfNames>(device);
    case FileKind::jit:
        return std::make_unique<JitNames>(device);
    default:
        return nullptr;
    }
}

void Findings::write_to(Sink& sink) const
{
    for (const auto& [id, file] : files)
        sink.update_file(id, file);
    for (const auto& [location, name] : names)
        sink.name(location, name);
    for (const auto& [location, rule] : rules)
        sink.note_rule(location, rule);
}

} // namespace cctrace
