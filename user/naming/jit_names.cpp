// SPDX-License-Identifier: GPL-2.0-only
#include "naming/jit_names.hpp"

namespace cctrace {

using jobs::Job;

void JitNames::name(FileId file, std::span<const LocationId> locations)
{
    for (const LocationId id : locations)
        processes_[file].locations[id];
    look_up(file, locations);
}

void JitNames::refresh(Occasion occasion)
{
    const bool last = occasion == Occasion::last;
    for (auto& [file, process] : processes_) {
        if (last)
            look_up_all(file);
        else if (!std::exchange(process.is_being_asked, true))
            look_for_news(file);
    }
}

void JitNames::leave(FileId file)
{
    look_up_all(file);
    naming_.pool.forget(naming_.files[file].module_id, [=, this] { processes_.erase(file); });
}

void JitNames::forget(FileId file, LocationId location)
{
    if (const auto process = processes_.find(file); process != processes_.end())
        process->second.locations.erase(location);
}

void JitNames::look_for_news(FileId file)
{
    Job job;
    job.set_kind(Job::JIT_NAMES);
    job.set_file(naming_.files[file].module_id);
    naming_.pool.submit(job, [=, this](const jobs::Answer& answer, UniqueFd) {
        take_note(file, answer);
        const auto found = processes_.find(file);
        if (found == processes_.end())
            return;
        found->second.is_being_asked = false;
        if (std::exchange(found->second.map_size, answer.map_size()) != answer.map_size())
            look_up_all(file);
    });
}

void JitNames::look_up_all(FileId file)
{
    std::vector<LocationId> locations;
    for (const auto& entry : processes_[file].locations)
        locations.push_back(entry.first);
    look_up(file, locations);
}

void JitNames::look_up(FileId file, std::span<const LocationId> locations)
{
    naming_.ask(Job::JIT_NAMES, file, locations, [=, this](const jobs::Answer& answer, auto names) {
        take_note(file, answer);
        if (!processes_.contains(file))
            return;
        naming_.findings.post([&](Findings& found) {
            take_later_names(processes_[file], answer, names, found);
            take_names(processes_[file], std::move(names), found);
        });
    });
}

void JitNames::take_note(FileId id, const jobs::Answer& answer)
{
    File& file = naming_.files[id].file;
    if (!file.note.empty() || answer.note().empty())
        return;
    file.note = answer.note();
    naming_.findings.post([&](Findings& found) { found.files.emplace_back(id, file); });
}

/// A location keeps its first name. A perf map has no times, so if it shows other code in that
/// place, only the samples from now on get another location.
void JitNames::take_names(Process& process, Naming::Names names, Findings& found) const
{
    for (NamedLocation& named : names) {
        const auto known = process.locations.find(named.location);
        if (known == process.locations.end() || named.name.symbol.empty() ||
            named.name.symbol == known->second.symbol)
            continue;
        if (known->second.symbol.empty()) {
            known->second.symbol = named.name.symbol;
            found.names.push_back(std::move(named));
        } else {
            found.retired.push_back(naming_.locations[named.location].frame);
            process.locations.erase(known);
        }
    }
}

void JitNames::take_later_names(Process& process, const jobs::Answer& answer,
                                const Naming::Names& first_names, Findings& found)
{
    std::vector<LocationId> locations;
    for (const std::uint32_t place : answer.later_places()) {
        if (place >= first_names.size() || answer.later_times_size() != answer.later_places_size())
            return;
        locations.push_back(first_names[place].location);
    }
    for (int i = 0; NamedLocation & named : names_in(answer.later_names(), locations)) {
        const Nanoseconds since = answer.later_times(i++);
        const auto known = process.locations.find(named.location);
        if (known == process.locations.end() || since <= known->second.renamed)
            continue;
        known->second.renamed = since;
        found.renames.emplace_back(named.location, LaterName{since, std::move(named.name)});
    }
}

} // namespace cctrace
