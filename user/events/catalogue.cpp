// SPDX-License-Identifier: GPL-2.0-only
#include "events/catalogue.hpp"

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "events/event_name.hpp"
#include "events/suggestion.hpp"
#include "events/watchpoint.hpp"

#include <linux/perf_event.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <set>

namespace cctrace {
namespace {

/// The tracer's own records are not events, and a sample of irq_work_exit would raise the next.
bool can_be_sampled(std::string_view name)
{
    return !name.starts_with("ftrace:") && name != "irq_vectors:irq_work_exit";
}

std::string path_of(std::string name)
{
    name[name.find(':')] = '/';
    return name;
}

} // namespace

bool is_glob(std::string_view name)
{
    return name.find_first_of("*?[") != name.npos;
}

bool matches_event(const std::string& glob, const std::string& name)
{
    return matches_glob(glob, name) || matches_glob(glob, name.substr(name.find(':') + 1));
}

EventCatalogue::EventCatalogue(Tracefs tracefs, bool pmu, Pmus pmus)
    : tracefs_(std::move(tracefs)), has_pmu_(pmu), pmus_(std::move(pmus))
{
}

const Tracefs& EventCatalogue::tracefs()
{
    if (!tracefs_)
        tracefs_ = Tracefs::mount();
    return *tracefs_;
}

std::vector<std::string> EventCatalogue::tracepoints(const std::string& systems)
{
    std::vector<std::string> names = tracefs().events(systems);
    // Using the probes of another recording would keep it from removing them.
    std::erase_if(names, [](const std::string& name) {
        return !can_be_sampled(name) || name.starts_with(Probe::system_prefix);
    });
    return names;
}

std::vector<std::string> EventCatalogue::fields(const std::string& name)
{
    return names_of(fields_of(tracepoint(name, path_of(name)).value_or(EventSpec{}).format));
}

std::vector<EventSpec> EventCatalogue::resolve(const std::vector<EventRequest>& requests)
{
    if (!tracefs_)
        tracefs_ = Tracefs::find();
    if (tracefs_ && probes_.empty())
        Probe::remove_orphans(*tracefs_);

    using Key = std::pair<std::string, std::vector<std::string>>;
    std::vector<EventSpec> events;
    std::set<Key> asked;
    std::map<Key, std::size_t> positions;
    for (const auto& [list, filters] : requests) {
        for (const std::string& name : split_event_list(list)) {
            if (!asked.emplace(name, filters).second)
                continue;
            for (EventSpec& event : is_probe(name) ? make_probes(name) : resolve_one(name)) {
                event.filter = compile_predicate(filters, fields_of(event.format), event.name);
                const auto [position, is_new] = positions.try_emplace(
                    {fmt::format("{} {}", event.name, event.config), filters}, events.size());
                if (is_new)
                    events.push_back(std::move(event));
                else if (!event.from_glob)
                    events[position->second].from_glob = false;
            }
        }
    }
    return events;
}

std::vector<EventSpec> EventCatalogue::make_probes(const std::string& name)
{
    std::vector<EventSpec> events;
    for (const ProbeDefinition& definition : define_probe(name)) {
        auto event =
            tracepoint(definition.name, probes_.emplace_back(tracefs(), definition).path());
        if (!event)
            throw Error("the probe '{}' has been removed by someone else", escape(definition.name));
        const std::vector<Field> fields = fields_of(event->format);
        if (const Field* result = find_field(fields, "retval");
            definition.at_return && result != nullptr && result->size == 8 && result->is_signed)
            event->result = result->offset;
        events.push_back(*std::move(event));
    }
    return events;
}

std::vector<EventSpec> EventCatalogue::resolve_one(const std::string& name)
{
    // The name of an event such as "probe:keep" is all letters of modifiers.
    const bool exists = tracefs_ && name.find(':') != name.npos &&
                        tracefs_->read("events/" + path_of(name) + "/format");
    const auto [base, flags] = exists ? ModifiedName{name} : take_modifiers(name);
    std::vector<EventSpec> events = is_glob(base) ? expand(base) : std::vector{find(base)};
    for (EventSpec& event : events) {
        event.flags = flags;
        if (flags != 0)
            event.name += event.name.ends_with('/')          ? name.substr(base.size())
                          : flags == CCTRACE_EVENT_F_NO_USER ? ":k"
                                                             : ":u";
        // Of the kernel's trace events, only those of system calls count as user mode.
        if (flags == CCTRACE_EVENT_F_NO_KERNEL && event.type == PERF_TYPE_TRACEPOINT &&
            !event.name.starts_with("syscalls:") && event.format.find("__probe_") == name.npos)
            throw Error("'{}' fires only in the kernel; leave out :u", escape(base));
    }
    return events;
}

EventSpec EventCatalogue::find(const std::string& name)
{
    const auto counter =
        std::ranges::find_if(counters(), [&](auto& one) { return one.is_called(name); });
    std::optional<EventSpec> event;
    if (counter != counters().end())
        event = counter->spec();
    else if (name.starts_with(watchpoint_prefix))
        event = watchpoint(name);
    else if (name.find(':') == name.npos)
        event = pmus_.find(name);
    else if (name.find_first_of("/.") == name.npos)
        event = tracepoint(name, path_of(name));
    if (!event)
        reject(name);

    const std::array of_the_processor{PERF_TYPE_HARDWARE, PERF_TYPE_HW_CACHE, PERF_TYPE_RAW};
    if (!has_pmu_ && std::ranges::count(of_the_processor, event->type) != 0)
        throw Error("'{}' needs a PMU, and this machine has none; use cpu-clock", name);
    if (!can_be_sampled(name))
        throw Error("the kernel does not let '{}' be sampled; see 'cctrace list'", escape(name));
    return *std::move(event);
}

void EventCatalogue::warn_of_missed_returns() const
{
    for (const Probe& probe : probes_) {
        if (const std::uint64_t missed = probe.missed_returns())
            warn(fmt::format("the kernel missed {} of {}", format_count(missed, "return"),
                             escape(probe.name())));
    }
}

std::vector<EventSpec> EventCatalogue::expand(const std::string& glob)
{
    const std::size_t colon = glob.find(':');
    std::vector<EventSpec> events;
    for (const std::string& name : tracepoints(colon == glob.npos ? "*" : glob.substr(0, colon))) {
        if (auto event = matches_event(glob, name) ? tracepoint(name, path_of(name)) : std::nullopt)
            events.emplace_back(*std::move(event)).from_glob = true;
    }
    if (events.empty())
        throw Error("no trace event matches '{}'; see 'cctrace list'", escape(glob));
    return events;
}

std::optional<EventSpec> EventCatalogue::tracepoint(const std::string& name,
                                                    const std::string& path)
{
    auto format = tracefs().read("events/" + path + "/format");
    if (!format && (errno == EACCES || errno == EPERM))
        throw Error("no permission to read the event '{}'; run cctrace with sudo", escape(name));
    constexpr std::string_view label = "\nID: ";
    const std::size_t at = format ? format->find(label) : std::string::npos;
    if (at == std::string::npos)
        return std::nullopt;
    std::uint64_t id = 0;
    std::from_chars(format->data() + at + label.size(), format->data() + format->size(), id);
    return EventSpec{name, EventSpec::Kind::tracepoint, PERF_TYPE_TRACEPOINT, id,
                     *std::move(format)};
}

void EventCatalogue::reject(const std::string& name)
{
    if (name == "off-cpu")
        throw Error("waits are not recorded with -e; use --off-cpu");
    std::vector<std::string> known;
    try {
        known = tracepoints();
    } catch (const Error&) {
        // The counters are still worth suggesting.
    }
    const bool is_system = std::ranges::any_of(
        known, [&](const std::string& event) { return event.starts_with(name + ':'); });
    for (const Counter& counter : counters())
        known.emplace_back(counter.name);
    const std::string suggestion =
        is_system ? fmt::format("did you mean '{}:*'?", name) : suggest_event(name, known);
    throw Error("unknown event '{}'; {}", escape(name),
                suggestion.empty() ? "see 'cctrace list'" : suggestion + " See 'cctrace list'");
}

} // namespace cctrace
