// SPDX-License-Identifier: GPL-2.0-only
#include "naming/name_source.hpp"

#include "recording/name_codec.hpp"

namespace cctrace {

using jobs::Job;

Naming::Names names_in(std::string_view bytes, std::span<const LocationId> locations)
{
    Naming::Names names;
    try {
        for (CodeName& name : decode_names(bytes)) {
            if (names.size() < locations.size())
                names.push_back({locations[names.size()], std::move(name)});
        }
    } catch (const Error&) {
        // The file goes without names; the others get theirs.
    }
    return names;
}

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
            take(answer, sound ? names_in(answer.names(), batch) : Names());
        });
    }
}

void Findings::write_to(Sink& sink) const
{
    for (const auto& [id, file] : files)
        sink.update_file(id, file);
    for (const auto& [location, name] : names)
        sink.name(location, name);
    for (const auto& [location, later] : renames)
        sink.rename(location, later);
    for (const auto& [location, rule] : rules)
        sink.note_rule(location, rule);
    for (const auto& [location, verdict] : verdicts)
        sink.judge(location, verdict);
}

} // namespace cctrace
