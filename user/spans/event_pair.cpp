// SPDX-License-Identifier: GPL-2.0-only
#include "spans/event_pair.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace cctrace {
namespace {

/// Not those of a path.
std::size_t find_dots(std::string_view text)
{
    std::size_t at = text.find("..");
    while (at != text.npos && text.substr(at).starts_with("../"))
        at = text.find("..", at + 2);
    return at;
}

/// Not that of a path, or of a probe's argument such as "now=@jiffies".
std::size_t find_field_mark(std::string_view text)
{
    const std::size_t at = text.rfind('@');
    const bool is_mark = at != text.npos && text.find_first_of("/:+()", at) == text.npos &&
                         (at == 0 || text[at - 1] != '=');
    return is_mark ? at : text.npos;
}

} // namespace

std::optional<EventPair> EventPair::parse(std::string_view text)
{
    const std::size_t dots = find_dots(text);
    if (dots == text.npos)
        return std::nullopt;
    const std::string_view rest = text.substr(dots + 2);
    const std::size_t mark = find_field_mark(rest);

    EventPair pair{std::string(trim(text.substr(0, dots))),
                   std::string(trim(rest.substr(0, mark)))};
    if (mark != rest.npos) {
        const std::string_view fields = rest.substr(mark + 1);
        pair.begin_field = trim(fields.substr(0, fields.find('=')));
        pair.end_field = trim(fields.substr(fields.find('=') + 1));
    }
    if (pair.begin.empty() || pair.end.empty() ||
        (mark != rest.npos && (pair.begin_field.empty() || pair.end_field.empty())))
        throw Error("'{}' lacks a part; write BEGIN..END, or BEGIN..END@FIELD", escape(text));
    return pair;
}

} // namespace cctrace
