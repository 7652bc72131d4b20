// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/text.hpp"
#include "recording/format/codec.hpp"

namespace cctrace::format {

// The values of attributes.

inline void add_callee(Encoder& attributes, LocationId location, const CodeName& name)
{
    if (name.callee)
        attributes(Subject::location, location, callee_key,
                   fmt::format("{} {}", name.callee->start, name.callee->symbol));
}

/// A number, a space and any text.
inline std::optional<std::pair<std::uint64_t, std::string>> parse_numbered(std::string_view value)
{
    const std::size_t space = value.find(' ');
    const auto number = parse_number<std::uint64_t>(value.substr(0, space));
    if (!number || space == value.npos)
        return std::nullopt;
    return std::pair(*number, std::string(value.substr(space + 1)));
}

} // namespace cctrace::format
