// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "events/event_spec.hpp"

namespace cctrace {

/// The names in a list. A comma inside brackets belongs to a C++ name or a glob, and one between
/// slashes to a PMU's terms. Throws Error for an empty name.
std::vector<std::string> split_event_list(std::string_view list);

/// An event's name, without the letters that perf lets follow it, as in "cycles:u".
struct ModifiedName {
    std::string base;
    std::uint32_t flags = 0; ///< CCTRACE_EVENT_F_*
};

/// Throws Error for a modifier that cannot be honoured.
ModifiedName take_modifiers(const std::string& name);

} // namespace cctrace
