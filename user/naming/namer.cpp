// SPDX-License-Identifier: GPL-2.0-only
#include "naming/namer.hpp"

#include "naming/sources.hpp"

namespace cctrace {
namespace {

constexpr std::chrono::milliseconds refresh_interval(500);

} // namespace

Namer::Namer(const Device& device, Spawner& spawner, TableServer& tables, bool source_lines)
    : tables_(tables), wants_lines_(source_lines), pool_(device, spawner, 0),
      naming_{device, pool_, findings_},
      thread_("cctrace-names", 0, pool_,
              {.work = [this] { refresh(Occasion::routine); }, .interval = refresh_interval})
{
}

void Namer::queue(SeenCode code)
{
    if (!code.empty())
        thread_.post([this, code = std::move(code)] { name(code); });
}

void Namer::catch_up()
{
    thread_.post([this] { refresh(Occasion::segment); });
}

void Namer::finish_names()
{
    thread_.post([this] {
        pool_.stop_waiting_for_stalls();
        refresh(Occasion::last);
    });
}

void Namer::find_source_lines()
{
    thread_.post([this] { lines_.run(); });
}

NameSource* Namer::source_for(FileId file)
{
    const FileKind kind = naming_.files[file].file.kind;
    auto& source = sources_[kind];
    if (!source)
        source = make_name_source(kind, naming_);
    return source.get();
}

void Namer::name(const SeenCode& code)
{
    for (const SeenFile& file : code.files) {
        by_module_id_[file.module_id] = next_file_;
        naming_.files[next_file_++] = file;
    }
    std::map<FileId, std::vector<LocationId>> unnamed;
    for (const SeenLocation& seen : code.locations) {
        unnamed[seen.location.file].push_back(next_location_);
        naming_.locations[next_location_++] = seen;
    }
    for (const auto& [id, name] : code.kernel_names)
        naming_.kernel_names[id] = name;
    std::map<FileId, std::vector<LocationId>> stopping_points;
    for (const LocationId id : code.stopping_points)
        stopping_points[naming_.locations[id].location.file].push_back(id);

    for (const auto& [file, locations] : unnamed) {
        if (NameSource* source = source_for(file))
            source->name(file, locations);
        const File& known = naming_.files[file].file;
        if (wants_lines_ &&
            (is_elf(known.kind) || (is_kernel(known.kind) && !known.build_id.empty())))
            lines_.add(file, locations);
    }
    for (auto& [file, locations] : stopping_points) {
        if (is_elf(naming_.files[file].file.kind))
            note_rules(file, std::move(locations));
    }
    for (const cctrace_file_release idle : code.idle_files)
        release(idle);
    for (const std::uint32_t id : code.gone_files) {
        if (const auto entry = by_module_id_.extract(id))
            naming_.files[entry.mapped()].module_id = 0;
    }
    forget(code.forgotten);
}

void Namer::forget(const Forgotten& forgotten)
{
    for (const LocationId id : forgotten.locations) {
        const FileId file = naming_.locations[id].location.file;
        if (NameSource* source = source_for(file))
            source->forget(file, id);
        naming_.locations.erase(id);
        naming_.kernel_names.erase(id);
    }
    for (const FileId id : forgotten.files)
        naming_.files.erase(id);
}

void Namer::note_rules(FileId file, std::vector<LocationId> locations)
{
    const auto offset_of = [this](LocationId id) {
        return naming_.locations[id].location.inside();
    };
    std::ranges::sort(locations, {}, offset_of);

    // A job for each piece, which has to be compiled again.
    for (auto first = locations.begin(), last = first; first != locations.end(); first = last) {
        jobs::Job job;
        job.set_kind(jobs::Job::RULES);
        job.set_file(naming_.files[file].module_id);
        for (; last != locations.end() && job.offsets_size() < 1024 &&
               (offset_of(*last) ^ offset_of(*first)) < CCTRACE_PIECE_SIZE;
             ++last)
            job.add_offsets(offset_of(*last));
        pool_.submit(
            job, [this, ids = std::vector(first, last)](const jobs::Answer& answer, UniqueFd) {
                findings_.post([&](Findings& found) {
                    for (int i = 0; i < answer.rules_size() && std::cmp_less(i, ids.size()); ++i) {
                        found.rules.emplace_back(ids[i], answer.rules(i));
                        if (i < answer.true_rules_size() && answer.true_rules(i))
                            found.verdicts.emplace_back(ids[i], CodeVerdict::true_rule);
                    }
                });
            });
    }
}

void Namer::release(cctrace_file_release idle)
{
    if (const auto found = by_module_id_.find(idle.id); found != by_module_id_.end()) {
        if (NameSource* source = source_for(found->second))
            source->leave(found->second);
        const SeenFile& seen = naming_.files[found->second];
        if (wants_lines_ && (seen.has_own_dwarf || seen.file.layout.empty()))
            lines_.leave(found->second);
    }
    tables_.forget(idle.id);
    pool_.forget(idle.id, [=, this] { naming_.device.release(idle); });
}

void Namer::refresh(Occasion occasion)
{
    if (std::exchange(is_finished_, is_finished_ || occasion == Occasion::last))
        return;
    for (const auto& [kind, source] : sources_) {
        if (source)
            source->refresh(occasion);
    }
}

} // namespace cctrace
