// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "events/counters.hpp"
#include "events/event_spec.hpp"
#include "events/pmu.hpp"
#include "events/probe.hpp"
#include "events/tracefs.hpp"

#include <list>
#include <optional>
#include <string>
#include <vector>

namespace cctrace {

bool is_glob(std::string_view name);

/// A glob may match the whole name, or what follows its system.
bool matches_event(const std::string& glob, const std::string& name);

/// Turns the arguments of -e into events. It owns the probes that it makes for them, so it must
/// outlive the session. For one thread.
class EventCatalogue {
public:
    /// Uses this system's tracefs, and mounts it only if a trace event is asked for.
    EventCatalogue() = default;
    EventCatalogue(Tracefs tracefs, bool pmu, Pmus pmus = Pmus());

    /// The events come in the order asked for, each once with each filter. Throws for one that does
    /// not exist, saying what was probably meant.
    std::vector<EventSpec> resolve(const std::vector<EventRequest>& requests);

    void warn_of_missed_returns() const;

    /// The sorted names of the trace events that can be sampled.
    std::vector<std::string> tracepoints(const std::string& systems = "*");

    /// The names of a trace event's own fields.
    std::vector<std::string> fields(const std::string& name);

private:
    const Tracefs& tracefs();
    std::vector<EventSpec> resolve_one(const std::string& name);
    std::vector<EventSpec> make_probes(const std::string& name);
    EventSpec find(const std::string& name);
    std::vector<EventSpec> expand(const std::string& glob);
    std::optional<EventSpec> tracepoint(const std::string& name, const std::string& path);
    [[noreturn]] void reject(const std::string& name);

    std::optional<Tracefs> tracefs_;
    bool has_pmu_ = has_pmu();
    Pmus pmus_;
    std::list<Probe> probes_;
};

} // namespace cctrace
