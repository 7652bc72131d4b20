// SPDX-License-Identifier: GPL-2.0-only
#include "events/probe_definition.hpp"

#include "arch/architecture.hpp"
#include "base/demangle.hpp"
#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "events/probe_arguments.hpp"
#include "events/usdt.hpp"
#include "symbols/elf_symbols.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <filesystem>
#include <map>

namespace cctrace {
namespace {

constexpr std::array kinds{"kprobe:", "kretprobe:", "uprobe:", "uretprobe:", "usdt:"};

/// Anything more would be read by the kernel as further arguments or commands.
bool is_kernel_function(std::string_view name)
{
    return !name.empty() && std::ranges::all_of(name, [](unsigned char c) {
        return std::isalnum(c) != 0 || c == '_' || c == '.' || c == ':' || c == '+';
    });
}

std::uint64_t offset_of_function(const std::string& path, const std::string& name)
{
    const auto functions = ElfSymbols(open_regular(path), path).functions_named(name);
    if (functions.empty())
        throw Error("'{}' has no function '{}'; check the name with nm, or install the debug file",
                    escape(path), escape(name));
    if (functions.front().indirect)
        throw Error("'{}' only chooses an implementation when a program starts; probe one of those",
                    escape(name));
    if (functions.size() > 1 && functions[0].symbol != functions[1].symbol)
        throw Error("'{}' has {} functions called '{}'; name one, such as '{}' ({})", escape(path),
                    functions.size(), escape(name), escape(functions[0].symbol),
                    escape(demangle(functions[0].symbol)));
    if (functions.size() > 1)
        throw Error("'{}' has {} functions called '{}'; give the offset of one, such as {:#x}",
                    escape(path), functions.size(), escape(name), functions[0].offset);
    return functions.front().offset;
}

std::uint64_t parse_offset(const std::string& text)
{
    if (const auto offset = parse_number<std::uint64_t>(text.substr(2), 16))
        return *offset;
    throw Error("'{}' is not an offset; write one such as 0x1a40", escape(text));
}

std::string joined(std::string place, const std::vector<ProbeArgument>& arguments)
{
    for (const ProbeArgument& argument : arguments)
        place += ' ' + argument.text();
    return place;
}

/// "KIND:FILE:REST"
struct UserPlace {
    UserPlace(const std::string& probe, std::string_view usage)
    {
        const std::size_t start = probe.find(':') + 1;
        const std::size_t colon = probe.find(':', start);
        if (colon == probe.npos || colon == start || colon + 1 == probe.size())
            throw Error("'{}' is not a whole probe; write {}FILE:{}", escape(probe),
                        probe.substr(0, start), usage);
        path = locate_file(probe.substr(start, colon - start));
        rest = probe.substr(colon + 1);
        file = std::make_shared<UniqueFd>(open_regular(path));
    }

    /// The kernel has no quoting, but it follows a descriptor's link.
    [[nodiscard]] std::string at(std::uint64_t offset) const
    {
        const bool is_plain = escape(path, " #(") == path &&
                              std::ranges::none_of(path, [](char c) { return c & 0x80; });
        return fmt::format("{}:{:#x}",
                           is_plain ? path : fmt::format("/proc/self/fd/{}", file->get()), offset);
    }

    [[nodiscard]] std::uint64_t function() const
    {
        return rest.starts_with("0x") ? parse_offset(rest) : offset_of_function(path, rest);
    }

    std::string path;
    std::string rest;
    std::shared_ptr<UniqueFd> file;
};

ProbeDefinition define_kprobe(const ProbeText& text, bool at_return)
{
    const std::size_t start = text.probe.find(':') + 1;
    const std::string function = text.probe.substr(start);
    if (!is_kernel_function(function))
        throw Error("'{}' is not a kprobe; write {}FUNCTION", escape(text.probe),
                    text.probe.substr(0, start));
    return {text.probe, true, at_return, {joined(function, text.arguments)}};
}

ProbeDefinition define_uprobe(ProbeText text, bool at_return)
{
    const UserPlace place(text.probe, "FUNCTION");
    const std::uint64_t offset = place.function();
    place_arguments(text.arguments, [&](unsigned number) {
        if (at_return)
            throw Error("a function's arguments are gone when it returns; fetch them with uprobe:");
        return host_architecture().fetch_argument(number);
    });
    return {text.probe, false, at_return, {joined(place.at(offset), text.arguments)}, place.file};
}

std::vector<ProbeDefinition> define_usdt(const ProbeText& text)
{
    const UserPlace place(text.probe, "PROVIDER:NAME");
    std::map<std::string, ProbeDefinition> by_fields;
    for (const UsdtSite& site : usdt_sites(place.path, place.rest, text.arguments)) {
        std::string fields;
        for (const ProbeArgument& argument : site.arguments)
            fields += argument.name + ':' + argument.type + ' ';
        const std::string semaphore = site.semaphore ? fmt::format("({:#x})", *site.semaphore) : "";
        by_fields.try_emplace(fields, ProbeDefinition{.name = text.probe, .file = place.file})
            .first->second.sites.push_back(
                joined(place.at(site.offset) + semaphore, site.arguments));
    }
    std::vector<ProbeDefinition> definitions;
    definitions.reserve(by_fields.size());
    for (auto& [fields, definition] : by_fields)
        definitions.push_back(std::move(definition));
    return definitions;
}

} // namespace

bool is_probe(std::string_view event)
{
    return std::ranges::any_of(kinds, [&](const char* kind) { return event.starts_with(kind); });
}

std::vector<ProbeDefinition> define_probe(const std::string& event)
{
    const bool in_kernel = event.starts_with('k');
    ProbeText text = split_probe(event, !in_kernel);
    if (event.starts_with("usdt:"))
        return define_usdt(text);

    const bool at_return = event.substr(1).starts_with("ret");
    if (at_return && std::ranges::count(text.arguments, "retval", &ProbeArgument::name) == 0)
        text.arguments.insert(text.arguments.begin(), {"retval", "$retval", "s64"});
    return {in_kernel ? define_kprobe(text, at_return) : define_uprobe(text, at_return)};
}

ProbedFunction function_of(const std::string& event)
{
    const std::string probe = split_probe(event, !event.starts_with('k')).probe;
    if (probe.starts_with('k'))
        return {probe.substr(probe.find(':') + 1)};
    const UserPlace place(probe, "FUNCTION");
    return {place.rest, place.path, place.function()};
}

std::vector<std::string> library_folders()
{
    return {fmt::format("/usr/lib/{}", host_architecture().triplet), "/usr/lib64", "/usr/lib"};
}

std::string locate_file(const std::string& file)
{
    std::vector<std::string> folders = split(environment("PATH"), ":");
    std::ranges::move(library_folders(), std::back_inserter(folders));
    std::vector<std::string> candidates{file};
    for (const std::string& folder : folders) {
        if (file.find('/') == file.npos)
            candidates.push_back(fmt::format("{}/{}", folder, file));
    }
    for (const std::string& candidate : candidates) {
        if (open_regular(candidate))
            return std::filesystem::canonical(candidate);
    }
    throw Error("cannot find the file '{}'; give its path", escape(file));
}

std::vector<MarkerListing> list_markers(const std::string& file)
{
    std::vector<MarkerListing> listings;
    for (auto& [name, fields] : usdt_fields(locate_file(file)))
        listings.push_back({fmt::format("usdt:{}:{}", file, name), std::move(fields)});
    return listings;
}

} // namespace cctrace
