// SPDX-License-Identifier: GPL-2.0-only
#include "events/probe_arguments.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

#include <algorithm>
#include <cctype>

namespace cctrace {
namespace {

bool must_be_argument(std::string_view word)
{
    const std::size_t equals = word.find('=');
    return word.find_first_of("$%@+-\\") == 0 ||
           (equals != word.npos && std::ranges::all_of(word.substr(0, equals), [](unsigned char c) {
                return std::isalnum(c) != 0 || c == '_';
            }));
}

ProbeArgument parse_argument(std::string_view word)
{
    ProbeArgument argument;
    if (const std::size_t equals = word.find('='); equals != word.npos) {
        argument.name = word.substr(0, equals);
        word.remove_prefix(equals + 1);
    }
    const std::size_t colon = word.find(':');
    argument.fetch = word.substr(0, colon);
    argument.type = colon == word.npos ? "" : word.substr(colon + 1);

    // The kernel wants a string's memory, where people give the pointer to it.
    const bool is_value = argument.fetch.starts_with('%') || argument.fetch.starts_with("$arg") ||
                          argument.fetch == "$retval";
    if (is_value && (argument.type == "string" || argument.type == "ustring"))
        argument.fetch = "+0(" + argument.fetch + ')';
    return argument;
}

} // namespace

std::string ProbeArgument::text() const
{
    return (name.empty() ? "" : name + '=') + fetch + (type.empty() ? "" : ':' + type);
}

ProbeText split_probe(const std::string& event, bool has_blanks)
{
    ProbeText text;
    for (const std::string& word : split(event, " \t")) {
        if (text.probe.empty())
            text.probe = word;
        else if (text.arguments.empty() && has_blanks && !must_be_argument(word))
            text.probe += ' ' + word;
        else if (escape(word, "#") != word)
            throw Error("'{}' is no argument of a probe; write one such as size=$arg3:u64",
                        escape(word));
        else if (!word.empty())
            text.arguments.push_back(parse_argument(word));
    }
    text.probe = std::string(trim(text.probe));
    return text;
}

void place_arguments(std::vector<ProbeArgument>& arguments,
                     const std::function<std::string(unsigned)>& place_of)
{
    constexpr std::string_view mark = "$arg";
    for (ProbeArgument& argument : arguments) {
        std::string& fetch = argument.fetch;
        const std::size_t start = fetch.find(mark);
        if (start == fetch.npos)
            continue;
        const std::string word = fetch.substr(start, fetch.find(')', start) - start);
        const auto number = parse_number<unsigned>(word.substr(mark.size())).value_or(0);
        if (number == 0)
            throw Error("'{}' is no argument; they count from $arg1", escape(word));
        fetch.replace(start, word.size(), place_of(number));
    }
}

} // namespace cctrace
