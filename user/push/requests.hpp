// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "push/labels.hpp"
#include "recording/recording.hpp"

#include <chrono>

namespace cctrace {

struct PushRequest {
    std::string body;
    std::uint64_t samples = 0;
};

/// By pid.
using Processes = std::map<std::uint32_t, Process>;

/// A segment as requests that keep to Pyroscope's limits, with a profile for each event and each
/// set of labels. Idle CPUs are left out. `given` take the place of labels of our own.
std::vector<PushRequest> make_requests(const Recording& segment,
                                       std::chrono::system_clock::time_point began,
                                       const Processes& processes, const Labels& given);

} // namespace cctrace
