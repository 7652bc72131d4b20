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

/// A user's name or id. Throws Error.
std::uint32_t parse_user(const std::string& text);

/// Whom to trace, apart from a command. At most one of the first four is given.
struct TargetPlan {
    bool all = false;
    std::vector<std::uint32_t> pids;
    std::vector<std::uint32_t> tids;
    std::optional<std::string> cgroup;
    bool children = false; ///< also the descendants that `pids` already have

    // These narrow the others.
    std::optional<std::uint32_t> user;
    std::vector<std::string> comms; ///< globs

    [[nodiscard]] bool empty() const { return !all && pids.empty() && tids.empty() && !cgroup; }
};

/// Returns watch_process() of each process that the plan names, or names a thread of. Throws Error.
std::vector<UniqueFd> add_targets(Control& control, const TargetPlan& plan);

/// Whether the plan names threads, and all of them have exited.
bool threads_are_gone(const TargetPlan& plan);

} // namespace cctrace
