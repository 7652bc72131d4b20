// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "events/event_spec.hpp"

#include <span>
#include <string>
#include <string_view>

namespace cctrace {

/// An event that perf knows by a fixed name: the timer, or something that the kernel or the PMU
/// counts.
struct Counter {
    std::string_view name;
    std::string_view alias;
    std::uint32_t type;
    std::uint64_t config;
    std::string_view description;

    [[nodiscard]] bool is_called(std::string_view word) const;
    [[nodiscard]] EventSpec spec() const;
    [[nodiscard]] bool needs_pmu() const;
};

std::span<const Counter> counters();

/// Processors with two kinds of core have a PMU for each.
inline constexpr std::array core_pmus{"cpu", "cpu_core", "cpu_atom"};

/// Whether the system whose root directory is `root` has a PMU. Most virtual machines do not.
bool has_pmu(const std::string& root = "");

} // namespace cctrace
