// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "events/event_spec.hpp"

namespace cctrace {

inline constexpr std::string_view watchpoint_prefix = "mem:";

/// For "mem:ADDRESS[/LENGTH][:ACCESS]". The address may be a symbol in the file `kallsyms`, plus an
/// offset. Throws Error.
EventSpec watchpoint(const std::string& name, const std::string& kallsyms = "/proc/kallsyms");

} // namespace cctrace
