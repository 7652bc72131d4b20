// SPDX-License-Identifier: GPL-2.0-only
#include "cli/presentation.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "terminal/pager.hpp"
#include "views/output_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace cctrace {
namespace {

/// What each key of --sort means here: an order, or a table.
const std::map<std::string_view, std::string_view> meanings{
    {"self", "self"},    {"overhead", "self"},   {"total", "total"}, {"overhead_children", "total"},
    {"sym", "function"}, {"symbol", "function"}, {"dso", "file"},    {"srcfile", "source"},
    {"srcline", "line"}, {"comm", "comm"},       {"pid", "thread"},  {"tid", "thread"},
    {"tgid", "process"}, {"cpu", "cpu"},         {"period", "self"}, {"sample", "self"},
};

} // namespace

void PresentationOptions::add(Options& options)
{
    options.value("limit,n", "N", limit_, "rows of a table (20, and all with --json; 0 is all)")
        .value("sort,s", "KEY,...", sort_,
               "order tables by self (the default) or total; perf's keys ask for tables")
        .flag("full-names", full_names_, "keep template arguments and parameters")
        .value("color", "WHEN", color_, "auto (the default), always or never")
        .value("width", "N", width_, "cut lines here (the terminal's width; 0 is never)")
        .flag("no-pager", no_pager_, "never show the output in $PAGER")
        .flag("json", json_, "print JSON")
        .hidden_flag("children", children_)
        .needless({"no-children", "stdio", "stdio2", "show-nr-samples", "show-total-period",
                   "stdio-color"})
        .refused({"tui", "gtk"}, "'cctrace flamegraph' writes a page to explore");
}

TextStyle PresentationOptions::style(const Options& options) const
{
    TextStyle style{Terminal::detect(color_), full_names_};
    if (options.given("width"))
        style.terminal.width = width_;
    return style;
}

void PresentationOptions::print(std::string_view text, const TextStyle& style) const
{
    if (no_pager_ || !show_in_pager(text, style.terminal))
        OutputFile::write_all("-", text);
}

std::vector<std::string> PresentationOptions::sort_keys() const
{
    std::vector<std::string> keys;
    for (const std::string& word : split(sort_, ",")) {
        const auto found = meanings.find(trim(word));
        if (found == meanings.end())
            throw Error(
                "--sort takes self or total, or perf's comm, dso, symbol, pid, cpu, srcline "
                "or srcfile, and not '{}'; see also --by and --callers",
                escape(word));
        keys.emplace_back(found->second);
    }
    return keys;
}

bool PresentationOptions::by_total() const
{
    return std::ranges::count(sort_keys(), "total") != 0 || children_;
}

std::vector<std::string> PresentationOptions::tables() const
{
    std::vector<std::string> keys = sort_keys();
    std::erase_if(keys, [](const std::string& key) { return key == "self" || key == "total"; });
    return keys;
}

std::size_t PresentationOptions::limit(const Options& options) const
{
    return limit_ == 0 || (json_ && !options.given("limit")) ? SIZE_MAX : limit_;
}

} // namespace cctrace
