// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "events/event_spec.hpp"

#include <span>
#include <string>
#include <string_view>
#include <vector>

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

/// The processor's own, in the folder of all PMUs. Each kind of core has one.
std::vector<std::string> core_pmus(const std::string& folder);

/// Whether the system whose root directory is `root` has a PMU. Most virtual machines do not.
bool has_pmu(const std::string& root = "");

} // namespace cctrace
