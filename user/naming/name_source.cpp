// SPDX-License-Identifier: GPL-2.0-only
#include "naming/name_source.hpp"

#include "recording/name_codec.hpp"
#include "symbols/kernel_lines.hpp"
#include "transcribe/kernel_symbol.hpp"

#include <sys/utsname.h>

namespace cctrace {
namespace {

using jobs::Job;

void post_names(Naming& naming, Naming::Names names)
{
    naming.findings.post(
        [&](Findings& found) { std::ranges::move(names, std::back_inserter(found.names)); });
}

/// Names the kernel's image. Other kernel code comes with its names, since it may be gone by now.
class KernelNames final : public NameSource {
public:
    explicit KernelNames(Naming& naming) : naming_(naming) {}

    void name(FileId file, std::span<const LocationId> locations) override
    {
        identify(file);
        Naming::Names names;
        for (const LocationId id : locations) {
            const auto& [frame, location] = naming_.locations[id];
            if ((frame & CCTRACE_FRAME_KIND) != CCTRACE_FRAME_KERNEL)
                continue;
            const std::string text = naming_.device.kernel_symbol(location.inside());
            if (CodeName name = parse_kernel_symbol(text, location.inside()).name;
                !name.symbol.empty())
                names.push_back({id, naming_.kernel_names[id] = std::move(name)});
        }
        post_names(naming_, std::move(names));
    }

private:
    /// A module that is replaced by another build of itself has no one build id, and gets no lines.
    void identify(FileId id)
    {
        File& file = naming_.files[id].file;
        const bool is_new = file.layout.empty();
        if (!is_new && (file.kind == FileKind::kernel || file.build_id.empty()))
            return;
        const std::string build_id = running_build_id(file);
        if (!is_new && build_id == file.build_id)
            return;
        utsname system{};
        ::uname(&system);
        file.layout = system.release;
        file.build_id = is_new ? build_id : "";
        naming_.findings.post([&](Findings& found) { found.files.emplace_back(id, file); });
    }

    Naming& naming_;
};

class ElfNames final : public NameSource {
public:
    explicit ElfNames(Naming& naming) : naming_(naming) {}

    void name(FileId id, std::span<const LocationId> locations) override
    {
        naming_.ask(Job::NAMES, id, locations, [=, this](const jobs::Answer& answer, auto names) {
            File& file = naming_.files[id].file;
            if (file.layout.empty() && !names.empty()) {
                naming_.files[id].has_own_dwarf = answer.has_own_dwarf();
                file.build_id = answer.build_id();
                file.layout = answer.layout();
                naming_.findings.post([&](Findings& found) { found.files.emplace_back(id, file); });
            }
            naming_.findings.post([&](Findings& found) {
                for (int i = 0; i < answer.false_returns_size() && std::cmp_less(i, names.size());
                     ++i) {
                    if (answer.false_returns(i))
                        found.verdicts.emplace_back(names[i].location, CodeVerdict::false_return);
                }
            });
            post_names(naming_, std::move(names));
        });
    }

private:
    Naming& naming_;
};

/// For generated code, from its runtime's perf map.
class JitNames final : public NameSource {
public:
    explicit JitNames(Naming& naming) : naming_(naming) {}

    void name(FileId file, std::span<const LocationId> locations) override
    {
        for (const LocationId id : locations)
            processes_[file].symbols[id];
        look_up(file, locations);
    }

    void refresh(bool last) override
    {
        for (auto& [file, process] : processes_) {
            if (last)
                look_up_all(file);
            else if (!std::exchange(process.is_being_asked, true))
                look_for_news(file);
        }
    }

    void leave(FileId file) override
    {
        look_up_all(file);
        naming_.pool.forget(naming_.files[file].module_id, [=, this] { processes_.erase(file); });
    }

private:
    struct Process {
        std::map<LocationId, std::string> symbols;
        std::uint64_t map_size = 0;
        bool is_being_asked = false;
    };

    void look_for_news(FileId file)
    {
        Job job;
        job.set_kind(Job::PERF_MAP);
        job.set_file(naming_.files[file].module_id);
        naming_.pool.submit(job, [=, this](const jobs::Answer& answer, UniqueFd) {
            const auto found = processes_.find(file);
            if (found == processes_.end())
                return;
            found->second.is_being_asked = false;
            if (std::exchange(found->second.map_size, answer.map_size()) != answer.map_size())
                look_up_all(file);
        });
    }

    void look_up_all(FileId file)
    {
        std::vector<LocationId> locations;
        for (const auto& entry : processes_[file].symbols)
            locations.push_back(entry.first);
        look_up(file, locations);
    }

    /// A location keeps its first name. If other code takes its place, later samples get another.
    void look_up(FileId file, std::span<const LocationId> locations)
    {
        naming_.ask(Job::PERF_MAP, file, locations, [=, this](const jobs::Answer&, auto names) {
            if (!processes_.contains(file))
                return;
            auto& symbols = processes_[file].symbols;
            naming_.findings.post([&](Findings& found) {
                for (NamedLocation& named : names) {
                    const auto known = symbols.find(named.location);
                    if (known == symbols.end() || named.name.symbol.empty() ||
                        named.name.symbol == known->second)
                        continue;
                    if (known->second.empty()) {
                        known->second = named.name.symbol;
                        found.names.push_back(std::move(named));
                    } else {
                        found.retired.push_back(naming_.locations[named.location].frame);
                        symbols.erase(known);
                    }
                }
            });
        });
    }

    Naming& naming_;
    std::map<FileId, Process> processes_;
};

/// A worker has another user's rights, so its answer is not trusted.
Naming::Names names_in(const jobs::Answer& answer, std::span<const LocationId> locations)
{
    Naming::Names names;
    try {
        for (CodeName& name : decode_names(answer.names())) {
            if (names.size() < locations.size())
                names.push_back({locations[names.size()], std::move(name)});
        }
    } catch (const Error&) {
        // The file goes without names; the others get theirs.
    }
    return names;
}

} // namespace

void Naming::ask(Job::Kind kind, FileId file, std::span<const LocationId> wanted,
                 const std::function<void(const jobs::Answer&, Names)>& take)
{
    // A job has to fit in a socket's buffer.
    constexpr std::size_t batch_size = 1024;

    const SeenFile& seen = files[file];
    for (std::size_t size = 0; !wanted.empty(); wanted = wanted.subspan(size)) {
        size = std::min(wanted.size(), batch_size);
        std::vector batch(wanted.begin(), wanted.begin() + static_cast<std::ptrdiff_t>(size));
        Job job;
        job.set_kind(kind);
        job.set_file(seen.module_id);
        job.set_path(seen.file.path);
        job.set_build_id(seen.file.build_id);
        job.set_layout(seen.file.layout);
        job.set_module(seen.file.kind == FileKind::kernel_module);
        for (const LocationId id : batch) {
            job.add_offsets(locations[id].location.address);
            job.add_exact(locations[id].location.exact);
            if (kind == Job::KERNEL_LINES) {
                job.add_symbols(kernel_names[id].symbol);
                job.add_starts(kernel_names[id].start);
            }
        }
        pool.submit(job, [=, this, id = seen.module_id](const jobs::Answer& answer, UniqueFd) {
            const bool sound = answer.error() == 0 && !device.has_changed(id);
            take(answer, sound ? names_in(answer, batch) : Names());
        });
    }
}

std::unique_ptr<NameSource> make_name_source(FileKind kind, Naming& naming)
{
    switch (kind) {
    case FileKind::kernel:
    case FileKind::kernel_module:
        return std::make_unique<KernelNames>(naming);
    case FileKind::elf:
    case FileKind::vdso:
        return std::make_unique<ElfNames>(naming);
    case FileKind::jit:
        return std::make_unique<JitNames>(naming);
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
    for (const auto& [location, verdict] : verdicts)
        sink.judge(location, verdict);
}

} // namespace cctrace
