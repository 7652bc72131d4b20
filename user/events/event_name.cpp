// SPDX-License-Identifier: GPL-2.0-only
#include "events/event_name.hpp"

#include "base/text.hpp"

#include <algorithm>

namespace cctrace {

std::vector<std::string> split_event_list(std::string_view list)
{
    std::vector<std::string> names(1);
    int depth = 0;
    for (const char c : list) {
        std::string& name = names.back();
        if (c == '(' || c == '<' || c == '[')
            ++depth;
        else if (c == ')' || c == '>' || c == ']')
            depth = std::max(depth - 1, 0);
        if (c == ',' && depth == 0 &&
            (name.find(':') != name.npos || std::ranges::count(name, '/') != 1))
            names.emplace_back();
        else
            name += c;
    }
    for (std::string& name : names)
        name = std::string(trim(name));
    if (std::ranges::any_of(names, &std::string::empty))
        throw Error("'{}' has an empty event name; see 'cctrace list'", escape(list));
    return names;
}

ModifiedName take_modifiers(const std::string& name)
{
    const std::size_t last = name.find_last_of(":/");
    const std::string_view letters =
        last == name.npos ? "" : std::string_view(name).substr(last + 1);
    const auto has = [&](char letter) { return letters.find(letter) != letters.npos; };
    if (letters.empty() || letters.find_first_not_of("ukhpPGHISDWe") != letters.npos)
        return {name};

    ModifiedName result{name.substr(0, last + (name[last] == '/' ? 1 : 0))};
    // P asks for as much precision as there is, and H for the host alone.
    if (const std::size_t odd = letters.find_first_not_of("ukPH"); odd != letters.npos)
        throw Error("cctrace has no modifier '{}'{}; write '{}', with :u or :k if you like",
                    letters[odd], has('p') ? ", since a precise sample's stack has moved on" : "",
                    escape(result.base));
    if (has('u') != has('k'))
        result.flags = has('u') ? CCTRACE_EVENT_F_NO_KERNEL : CCTRACE_EVENT_F_NO_USER;
    return result;
}

} // namespace cctrace
