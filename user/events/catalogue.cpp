// SPDX-License-Identifier: GPL-2.0-only
#include "events/catalogue.hpp"

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "events/suggestion.hpp"

#include <linux/perf_event.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <set>

namespace cctrace {
namespace {

/// Commas inside brackets belong to a C++ name or to a glob.
std::vector<std::string> split_list(std::string_view list)
{
    std::vector<std::string> names(1);
    int depth = 0;
    for (const char c : list) {
        if (c == '(' || c == '<' || c == '[')
            ++depth;
        else if (c == ')' || c == '>' || c == ']')
            --depth;
        if (c == ',' && depth <= 0)
            names.emplace_back();
        else if (c != ' ' || !names.back().empty())
            names.back() += c;
    }
    if (std::ranges::any_of(names, &std::string::empty))
        throw Error("'{}' has an empty event name; see 'cctrace list'", escape(list));
    return names;
}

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

EventCatalogue::EventCatalogue(Tracefs tracefs, bool pmu)
    : tracefs_(std::move(tracefs)), has_pmu_(pmu)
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
    // Each has a line such as "\tfield:char comm[16];\toffset:8; ...".
    std::vector<std::string> names;
    const std::string format = tracepoint(name, path_of(name)).value_or(EventSpec{}).format;
    for (std::string_view line : lines_of(format)) {
        if (!line.starts_with("\tfield:"))
            continue;
        line = line.substr(0, line.find(';'));
        if (line.ends_with(']'))
            line = line.substr(0, line.find('['));
        line.remove_prefix(line.find_last_of(" *") + 1);
        if (!line.starts_with("common_"))
            names.emplace_back(line);
    }
    return names;
}

std::vector<EventSpec> EventCatalogue::resolve(const std::vector<std::string>& arguments)
{
    if (!tracefs_)
        tracefs_ = Tracefs::find();
    if (tracefs_ && probes_.empty())
        Probe::remove_orphans(*tracefs_);

    std::vector<EventSpec> events;
    std::set<std::string> asked;
    std::map<std::string, std::size_t> positions;
    for (const std::string& argument : arguments) {
        for (const std::string& name : split_list(argument)) {
            if (!asked.insert(name).second)
                continue;
            for (EventSpec& event : resolve_one(name)) {
                const auto [position, is_new] = positions.try_emplace(event.name, events.size());
                if (is_new)
                    events.push_back(std::move(event));
                else if (!event.from_glob)
                    events[position->second].from_glob = false;
            }
        }
    }
    return events;
}

std::vector<EventSpec> EventCatalogue::resolve_one(const std::string& name)
{
    for (const Counter& counter : counters()) {
        if (!counter.is_called(name))
            continue;
        if (counter.needs_pmu() && !has_pmu_)
            throw Error("'{}' needs a PMU, and this machine has none; use cpu-clock", name);
        return {counter.spec()};
    }
    std::optional<EventSpec> event;
    if (Probe::is_probe(name))
        event = tracepoint(name, probes_.emplace_back(tracefs(), name).path());
    else if (is_glob(name))
        return expand(name);
    else if (name.find(':') != name.npos && name.find_first_of("/.") == name.npos)
        event = tracepoint(name, path_of(name));
    if (!event)
        reject(name);
    if (!can_be_sampled(name))
        throw Error("the kernel does not let '{}' be sampled; see 'cctrace list'", escape(name));
    return {*std::move(event)};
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
    for (const Counter& counter : counters()) {
        if (counter.is_called(name.substr(0, name.find_first_of(":/"))))
            throw Error("'{}' has modifiers, which cctrace does not take; write '{}'", escape(name),
                        counter.name);
    }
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
