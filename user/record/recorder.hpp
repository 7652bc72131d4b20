// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "session/control.hpp"

#include <chrono>
#include <optional>
#include <string>
#include <vector>

namespace cctrace {

/// What `cctrace record` is asked to do.
struct RecordPlan {
    std::vector<std::string> events; ///< as EventCatalogue::resolve() takes them
    unsigned hz = 999;
    SessionConfig config;

    // At most one of these three. With none, the command is the target.
    bool all = false;
    std::vector<std::uint32_t> pids;
    std::optional<std::string> cgroup;

    std::vector<std::string> command;
    bool as_root = false;
    std::optional<std::chrono::nanoseconds> duration;

    std::string output = "cctrace.data";
    bool source_lines = true;
    std::string command_line; ///< for the recording's header
};

/// Records, with its messages on stderr, and returns the exit status. Throws Error; if it does so
/// before the recording has begun, the command has not run and no file has changed.
int record(const RecordPlan& plan);

} // namespace cctrace
