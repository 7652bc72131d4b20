// SPDX-License-Identifier: GPL-2.0-only
#include "naming/sources.hpp"

#include "naming/jit_names.hpp"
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

    /// A job costs far more than a name, so a file that has been read gathers its locations.
    void name(FileId id, std::span<const LocationId> locations) override
    {
        if (is_finished_ || naming_.files[id].file.layout.empty())
            ask(id, locations);
        else
            std::ranges::copy(locations, std::back_inserter(gathered_[id]));
    }

    void refresh(Occasion occasion) override
    {
        // After a first segment new places are few, so they are gathered for longer.
        constexpr std::uint64_t stride = 4;
        is_in_segments_ |= occasion == Occasion::segment;
        if (occasion == Occasion::routine && is_in_segments_ && ++rounds_ % stride != 0)
            return;
        is_finished_ = occasion == Occasion::last;
        while (!gathered_.empty())
            leave(gathered_.begin()->first);
    }

    void leave(FileId id) override
    {
        if (const auto entry = gathered_.extract(id))
            ask(id, entry.mapped());
    }

    void forget(FileId id, LocationId) override { leave(id); }

private:
    void ask(FileId id, std::span<const LocationId> wanted)
    {
        // A return address that follows no call has its piece compiled, once if they are in order.
        std::vector locations(wanted.begin(), wanted.end());
        std::ranges::sort(locations, {}, [this](LocationId location) {
            return naming_.locations[location].location.address;
        });
        naming_.ask(Job::NAMES, id, locations, [=, this](const jobs::Answer& answer, auto names) {
            File& file = naming_.files[id].file;
            if (file.layout.empty() && !names.empty()) {
                naming_.files[id].has_own_dwarf = answer.has_own_dwarf();
                file.build_id = answer.build_id();
                file.layout = answer.layout();
                file.note = answer.note();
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

    Naming& naming_;
    std::map<FileId, std::vector<LocationId>> gathered_;
    std::uint64_t rounds_ = 0;
    bool is_in_segments_ = false;
    bool is_finished_ = false;
};

} // namespace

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

} // namespace cctrace
