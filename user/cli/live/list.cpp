// SPDX-License-Identifier: GPL-2.0-only
#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "cli/options.hpp"
#include "events/catalogue.hpp"
#include "events/counters.hpp"
#include "events/suggestion.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace cctrace {
namespace {

constexpr Help help{
    "list [OPTION]... [PATTERN]...",
    "List the events that 'cctrace record -e' takes on this machine. A pattern is a\n"
    "glob, or any part of a name. Only root can read the kernel's trace events.\n\n"
    "usdt:FILE, or a path, lists that file's USDT markers. -e also takes probes and\n"
    "watchpoints, which are not listed.",
    "  sudo cctrace list\n"
    "  sudo cctrace list 'syscalls:sys_enter_*'\n"
    "  sudo cctrace list --fields page_alloc\n"
    "  cctrace list --fields usdt:libstdc++.so.6\n",
};

bool is_wanted(const std::vector<std::string>& patterns, const std::string& name)
{
    return patterns.empty() || std::ranges::any_of(patterns, [&](const std::string& pattern) {
               return is_glob(pattern) ? matches_event(pattern, name)
                                       : name.find(pattern) != name.npos;
           });
}

void print_event(std::string_view name, std::string_view details)
{
    if (details.empty())
        fmt::print("{}\n", name);
    else
        fmt::print("{:<34}  {}\n", name, details);
}

std::string join(const std::vector<std::string>& words)
{
    return fmt::format("{}", fmt::join(words, " "));
}

bool names_file(const std::string& pattern)
{
    return pattern.starts_with("usdt:") ||
           (!is_glob(pattern) && open_regular(pattern) && pattern.find('/') != pattern.npos);
}

/// "usdt:FILE", "usdt:FILE:GLOB" or "FILE"
void print_markers(const std::string& pattern, bool with_fields)
{
    const std::vector<std::string> parts = split(pattern, ":");
    const std::string file = pattern.starts_with("usdt:") ? parts[1] : pattern;
    bool listed = false;
    for (const auto& [event, fields] : list_markers(file)) {
        if (parts.size() > 2 && !matches_glob(pattern + '*', event))
            continue;
        print_event(escape(event), with_fields ? join(fields) : "");
        listed = true;
    }
    if (!listed)
        throw Error("no USDT marker matches '{}'; a uprobe needs none", escape(pattern));
}

int list_events(const Arguments& arguments)
{
    bool with_fields = false;
    std::vector<std::string> patterns;
    Options options(help);
    options.flag("fields", with_fields, "show the fields of each trace event").operands(patterns);
    if (!options.parse(arguments))
        return 0;

    for (const std::string& pattern : patterns) {
        if (names_file(pattern))
            print_markers(pattern, with_fields);
    }
    if (std::erase_if(patterns, names_file) != 0 && patterns.empty())
        return 0;

    bool listed = false;
    bool needs_pmu = false;
    std::vector<std::string> known;
    for (const Counter& counter : counters()) {
        if (!is_wanted(patterns, known.emplace_back(counter.name)))
            continue;
        if (counter.needs_pmu() && !has_pmu()) {
            needs_pmu = true;
            continue;
        }
        print_event(counter.name, counter.description);
        listed = true;
    }

    for (const std::string& name : Pmus().names()) {
        if (!is_wanted(patterns, name))
            continue;
        print_event(name, "");
        listed = true;
    }

    try {
        EventCatalogue catalogue;
        for (const std::string& name : catalogue.tracepoints()) {
            if (!is_wanted(patterns, known.emplace_back(name)))
                continue;
            print_event(name, with_fields ? join(catalogue.fields(name)) : "");
            listed = true;
        }
    } catch (const Error& error) {
        if (!listed)
            throw;
        warn(error.what());
    }

    if (listed)
        return 0;
    if (needs_pmu)
        throw Error("only a PMU counts '{}', and this machine has none; use cpu-clock",
                    escape(join(patterns)));
    const std::string suggestion = suggest_event(patterns.front(), known);
    throw Error("no event matches '{}'; {}", escape(join(patterns)),
                suggestion.empty() ? "'cctrace list' shows them all" : suggestion);
}

const Command command("list", "list the events that can be recorded", list_events);

} // namespace
} // namespace cctrace
