// SPDX-License-Identifier: GPL-2.0-only
#include "events/pmu.hpp"

#include "base/file.hpp"
#include "base/text.hpp"
#include "events/counters.hpp"

#include <fmt/format.h>
#include <linux/perf_event.h>

#include <algorithm>
#include <filesystem>

namespace cctrace {
namespace {

/// Those with a dot describe another file.
std::vector<std::string> names_in(const std::string& folder)
{
    std::vector<std::string> names;
    std::error_code absent;
    for (const auto& entry : std::filesystem::directory_iterator(folder, absent)) {
        if (!entry.path().has_extension())
            names.push_back(entry.path().filename());
    }
    std::ranges::sort(names);
    return names;
}

std::uint64_t* config_named(EventSpec& event, std::string_view name)
{
    if (name == "config")
        return &event.config;
    if (name == "config1")
        return &event.config1;
    return name == "config2" ? &event.config2 : nullptr;
}

/// Spreads a value over bits such as "0-7,32-35". Returns whether it fits.
bool spread(std::uint64_t value, std::string_view ranges, std::uint64_t& config)
{
    for (const std::string_view range : split(ranges, ",")) {
        const auto low = parse_number<unsigned>(range.substr(0, range.find('-'))).value_or(64);
        const auto high = parse_number<unsigned>(range.substr(range.find('-') + 1)).value_or(0);
        for (unsigned bit = low; bit <= std::min(high, 63U); ++bit, value >>= 1)
            config = (config & ~(1ULL << bit)) | (value & 1) << bit;
    }
    return value == 0;
}

} // namespace

Pmus::Pmus(const std::string& root) : folder_(root + "/sys/bus/event_source/devices/") {}

std::optional<std::string> Pmus::read(const std::string& pmu, const std::string& file) const
{
    const auto text = read_file(folder_ + pmu + '/' + file);
    return text ? std::optional<std::string>(trim(*text, "\n")) : std::nullopt;
}

std::vector<std::string> Pmus::names() const
{
    std::vector<std::string> names;
    for (const std::string& pmu : core_pmus(folder_)) {
        for (const std::string& event : names_in(folder_ + pmu + "/events"))
            names.push_back(fmt::format("{}/{}/", pmu, event));
    }
    return names;
}

std::optional<EventSpec> Pmus::find(const std::string& name) const
{
    if (name.starts_with('r')) {
        const std::string digits = name.substr(name.starts_with("r0x") ? 3 : 1);
        if (const auto code = parse_number<std::uint64_t>(digits, 16))
            return EventSpec{name, EventKind::hardware, PERF_TYPE_RAW, *code};
    }
    const std::vector<std::string> parts = split(name, "/");
    if (parts.size() == 3 && parts[2].empty())
        return from_terms(name, parts[0], parts[1]);
    for (const std::string& pmu : core_pmus(folder_)) {
        if (parts.size() == 1 && read(pmu, "events/" + name))
            return from_terms(name, pmu, name);
    }
    return std::nullopt;
}

EventSpec Pmus::from_terms(const std::string& name, const std::string& pmu,
                           std::string_view terms) const
{
    const auto type = parse_number<std::uint32_t>(read(pmu, "type").value_or(""));
    if (!type)
        throw Error("this machine has no PMU '{}'; it has {}", escape(pmu),
                    fmt::join(names_in(folder_), ", "));
    EventSpec event{name, EventKind::hardware, *type};
    for (const std::string& term : split(terms, ",")) {
        const std::string word(trim(term));
        for (const std::string& part : split(read(pmu, "events/" + word).value_or(word), ","))
            apply_term(event, pmu, part);
    }
    if (event.type == PERF_TYPE_SOFTWARE && event.config <= PERF_COUNT_SW_TASK_CLOCK)
        event.kind = EventKind::timer;
    return event;
}

void Pmus::apply_term(EventSpec& event, const std::string& pmu, std::string_view term) const
{
    const std::size_t equals = term.find('=');
    const std::string key(term.substr(0, equals));
    const std::string_view text = equals == term.npos ? "1" : term.substr(equals + 1);
    if (key == "name") {
        event.name = text;
        return;
    }
    const auto value = parse_c_number(text);
    if (!value)
        throw Error("'{}' in '{}' needs a number", escape(term), escape(event.name));
    if (key == "period") {
        event.period = *value;
        return;
    }

    const std::string format = read(pmu, "format/" + key).value_or(key + ":0-63");
    std::uint64_t* config = config_named(event, format.substr(0, format.find(':')));
    if (config == nullptr) {
        std::vector<std::string> known = names_in(folder_ + pmu + "/format");
        known.insert(known.end(), {"config", "period", "name"});
        throw Error("the PMU '{}' has no event or term '{}'; its terms are {}", escape(pmu),
                    escape(key), fmt::join(known, ", "));
    }
    if (!spread(*value, format.substr(format.find(':') + 1), *config))
        throw Error("'{}' is too large for the bits {}", escape(term), format);
}

} // namespace cctrace
