// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/unique_fd.hpp"
#include "session/control.hpp"

#include <cstdint>
#include <string>
#include <vector>

namespace cctrace {

/// Reads lists such as "12,34". Each id comes once. Throws Error.
std::vector<std::uint32_t> parse_pids(const std::vector<std::string>& lists);

/// A descriptor that becomes readable when the process has exited. Throws Error.
UniqueFd watch_process(std::uint32_t pid);

/// Adds a running process to a session, and returns watch_process() of it. Throws Error.
UniqueFd target_process(Control& control, std::uint32_t pid);

/// Adds a cgroup, given as a folder or as /proc/PID/cgroup spells it. Throws Error.
void target_cgroup(Control& control, const std::string& path);

} // namespace cctrace
