// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "files/piece_cache.hpp"
#include "record/segment_sink.hpp"
#include "record/span_setup.hpp"
#include "session/targets.hpp"

#include <chrono>
#include <optional>
#include <string>
#include <vector>

namespace cctrace {

inline constexpr std::string_view trigger_prefix = "trigger:";

/// What `cctrace record` is asked to do.
struct RecordPlan {
    std::vector<EventRequest> events;
    std::vector<EventRequest> triggers; ///< recorded like events, under trigger_prefix
    SpanPlan spans;
    unsigned hz = 999;
    std::uint64_t period = 0;      ///< in place of `hz`, and for trace events too
    std::uint32_t event_flags = 0; ///< for the timer and counters that have none of their own
    SessionConfig config;
    TargetPlan targets; ///< if it is empty, the command is the target

    std::vector<std::string> command;
    bool as_root = false;
    std::optional<std::chrono::nanoseconds> duration;
    std::chrono::nanoseconds delay{};

    std::string output = "cctrace.data";
    std::optional<SegmentPlan> segments;
    std::string cache = PieceCache::default_folder; ///< empty for none
    bool source_lines = true;
    bool quiet = false;
    std::string command_line; ///< for the recording's header
};

/// Records, with its messages on stderr, and returns the exit status. Throws Error; if it does so
/// before the recording has begun, the command has not run and no file has changed.
int record(const RecordPlan& plan);

} // namespace cctrace
