// SPDX-License-Identifier: GPL-2.0-only
#include "events/usdt.hpp"

#include "arch/architecture.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "binary/elf_symbol_list.hpp"
#include "binary/markers.hpp"
#include "events/suggestion.hpp"
#include "symbols/elf_identity.hpp"

#include <algorithm>
#include <bit>
#include <set>

namespace cctrace {
namespace {

class MarkedFile {
public:
    explicit MarkedFile(const std::string& path) : file_(ElfFile::open(open_regular(path)))
    {
        if (!file_ || architecture_of(*file_) != &host_architecture())
            throw Error("'{}' is not a program or a library of this machine", escape(path));
        identity_ = ElfIdentity::of(*file_);
    }

    [[nodiscard]] std::vector<Marker> markers() const { return markers_of(*file_); }

    /// Nothing for code that the linker has discarded. An argument that the kernel cannot fetch has
    /// an empty `fetch`.
    [[nodiscard]] std::optional<UsdtSite> site_of(const Marker& marker) const
    {
        const auto offset = identity_.offset_of(marker.address);
        if (!offset || !file_->is_code(marker.address))
            return std::nullopt;
        UsdtSite site{*offset, {}, {}};
        if (marker.semaphore != 0)
            site.semaphore = identity_.offset_of(marker.semaphore);
        for (const std::string& text : arguments_in(marker.arguments)) {
            site.arguments.push_back(argument_of(text, marker.address - *offset));
            site.arguments.back().name = fmt::format("arg{}", site.arguments.size());
        }
        return site;
    }

private:
    /// Blanks part them, except after a comma, as in "8@[sp, 16]".
    static std::vector<std::string> arguments_in(std::string_view list)
    {
        std::vector<std::string> arguments;
        for (const std::string& word : split(list, " ")) {
            if (!arguments.empty() && arguments.back().ends_with(','))
                arguments.back() += word;
            else if (!word.empty())
                arguments.push_back(word);
        }
        return arguments;
    }

    /// From "SIZE@OPERAND", whose size is negative if it is signed. The kernel counts a variable's
    /// place from `base`, where the file would start if it were mapped in one piece.
    [[nodiscard]] ProbeArgument argument_of(std::string_view text, std::uint64_t base) const
    {
        const std::size_t at = text.find('@');
        const int size =
            at == text.npos ? 8 : parse_number<std::int8_t>(text.substr(0, at)).value_or(0);
        const auto bytes = static_cast<unsigned>(std::abs(size));
        if (bytes > 8 || !std::has_single_bit(bytes))
            return {};
        const auto locate = [&](std::string_view name) {
            auto address = ElfSymbolList::full(*file_).find(name);
            address = address ? address : ElfSymbolList::dynamic(*file_).find(name);
            return address ? std::optional(*address - base) : std::nullopt;
        };
        return {{},
                host_architecture().fetch_operand(text.substr(at + 1), locate).value_or(""),
                fmt::format("{}{}", size < 0 ? 's' : 'u', 8 * bytes)};
    }

    std::unique_ptr<ElfFile> file_;
    ElfIdentity identity_;
};

/// Manuals write "query-start" for "query__start".
std::string as_in_the_file(std::string name)
{
    for (std::size_t dash = 0; (dash = name.find('-')) != name.npos;)
        name.replace(dash, 1, "__");
    return name;
}

void add_wanted(UsdtSite& site, std::vector<ProbeArgument> wanted, const std::string& marker)
{
    std::vector<ProbeArgument>& own = site.arguments;
    place_arguments(wanted, [&](unsigned number) {
        if (number > own.size())
            throw Error("'{}' has {}", escape(marker), format_count(own.size(), "argument"));
        if (own[number - 1].fetch.empty())
            throw Error("argument {} of '{}' is where the kernel cannot fetch it", number,
                        escape(marker));
        return own[number - 1].fetch;
    });
    for (ProbeArgument& argument : wanted) {
        const auto same = std::ranges::find(own, argument.fetch, &ProbeArgument::fetch);
        if (argument.type.empty() && same != own.end())
            argument.type = same->type;
    }
    std::erase_if(own, [&](const ProbeArgument& argument) {
        return argument.fetch.empty() ||
               std::ranges::count(wanted, argument.name, &ProbeArgument::name) != 0;
    });
    own.insert(own.end(), wanted.begin(), wanted.end());
}

} // namespace

std::vector<UsdtSite> usdt_sites(const std::string& path, const std::string& marker,
                                 const std::vector<ProbeArgument>& wanted)
{
    const MarkedFile file(path);
    const std::string name = as_in_the_file(marker);
    std::vector<UsdtSite> sites;
    std::set<std::string> known;
    for (const Marker& one : file.markers()) {
        const std::string full_name = *known.insert(one.provider + ':' + one.name).first;
        if (as_in_the_file(full_name) != name && as_in_the_file(one.name) != name)
            continue;
        if (auto site = file.site_of(one))
            add_wanted(sites.emplace_back(*std::move(site)), wanted, marker);
    }
    if (known.empty())
        throw Error("'{}' has no USDT markers; a uprobe needs none", escape(path));
    if (sites.empty()) {
        const std::string suggestion = suggest_event(name, {known.begin(), known.end()});
        throw Error("'{0}' has no marker '{1}'; {2}ee 'cctrace list usdt:{0}'", escape(path),
                    escape(marker), suggestion.empty() ? "s" : escape(suggestion) + " S");
    }
    return sites;
}

std::map<std::string, std::vector<std::string>> usdt_fields(const std::string& path)
{
    const MarkedFile file(path);
    std::map<std::string, std::vector<std::string>> fields;
    for (const Marker& marker : file.markers()) {
        auto site = file.site_of(marker);
        if (!site)
            continue;
        add_wanted(*site, {}, marker.name);
        std::vector<std::string>& names = fields[marker.provider + ':' + marker.name] = {};
        for (const ProbeArgument& argument : site->arguments)
            names.push_back(argument.name);
    }
    return fields;
}

} // namespace cctrace
