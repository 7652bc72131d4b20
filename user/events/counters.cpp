// SPDX-License-Identifier: GPL-2.0-only
#include "events/counters.hpp"

#include <linux/perf_event.h>

#include <algorithm>
#include <array>
#include <filesystem>

namespace cctrace {
namespace {

constexpr std::uint32_t software = PERF_TYPE_SOFTWARE;
constexpr std::uint32_t hardware = PERF_TYPE_HARDWARE;
constexpr std::uint32_t cache = PERF_TYPE_HW_CACHE;

constexpr std::uint64_t load_misses(std::uint64_t which)
{
    return which | PERF_COUNT_HW_CACHE_OP_READ << 8 | PERF_COUNT_HW_CACHE_RESULT_MISS << 16;
}

constexpr auto table = std::to_array<Counter>({
    {"cpu-clock", "task-clock", software, PERF_COUNT_SW_CPU_CLOCK,
     "the timer: where CPU time goes"},
    {"page-faults", "faults", software, PERF_COUNT_SW_PAGE_FAULTS, "all page faults"},
    {"minor-faults", "", software, PERF_COUNT_SW_PAGE_FAULTS_MIN, "page faults without I/O"},
    {"major-faults", "", software, PERF_COUNT_SW_PAGE_FAULTS_MAJ,
     "page faults that waited for I/O"},
    {"context-switches", "cs", software, PERF_COUNT_SW_CONTEXT_SWITCHES, "a thread leaves its CPU"},
    {"cpu-migrations", "migrations", software, PERF_COUNT_SW_CPU_MIGRATIONS,
     "a thread moves to another CPU"},
    {"cycles", "cpu-cycles", hardware, PERF_COUNT_HW_CPU_CYCLES, "processor cycles"},
    {"ref-cycles", "", hardware, PERF_COUNT_HW_REF_CPU_CYCLES, "cycles at the nominal frequency"},
    {"bus-cycles", "", hardware, PERF_COUNT_HW_BUS_CYCLES, "bus cycles"},
    {"instructions", "", hardware, PERF_COUNT_HW_INSTRUCTIONS, "retired instructions"},
    {"branches", "branch-instructions", hardware, PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
     "retired branches"},
    {"branch-misses", "", hardware, PERF_COUNT_HW_BRANCH_MISSES, "mispredicted branches"},
    {"cache-references", "", hardware, PERF_COUNT_HW_CACHE_REFERENCES, "cache accesses"},
    {"cache-misses", "", hardware, PERF_COUNT_HW_CACHE_MISSES, "cache misses"},
    {"stalled-cycles-frontend", "idle-cycles-frontend", hardware,
     PERF_COUNT_HW_STALLED_CYCLES_FRONTEND, "cycles that issue nothing"},
    {"stalled-cycles-backend", "idle-cycles-backend", hardware,
     PERF_COUNT_HW_STALLED_CYCLES_BACKEND, "cycles that retire nothing"},
    {"L1-dcache-load-misses", "", cache, load_misses(PERF_COUNT_HW_CACHE_L1D),
     "misses in the first data cache"},
    {"L1-icache-load-misses", "", cache, load_misses(PERF_COUNT_HW_CACHE_L1I),
     "misses in the first instruction cache"},
    {"LLC-load-misses", "", cache, load_misses(PERF_COUNT_HW_CACHE_LL), "misses in the last cache"},
    {"dTLB-load-misses", "", cache, load_misses(PERF_COUNT_HW_CACHE_DTLB), "data TLB misses"},
    {"iTLB-load-misses", "", cache, load_misses(PERF_COUNT_HW_CACHE_ITLB),
     "instruction TLB misses"},
});

} // namespace

bool Counter::is_called(std::string_view word) const
{
    return !word.empty() && (word == name || word == alias);
}

EventSpec Counter::spec() const
{
    const bool is_timer = type == software && config == PERF_COUNT_SW_CPU_CLOCK;
    return {std::string(name),
            is_timer ? EventSpec::Kind::timer : EventSpec::Kind::hardware,
            type,
            config,
            {}};
}

bool Counter::needs_pmu() const
{
    return type != software;
}

std::span<const Counter> counters()
{
    return table;
}

std::vector<std::string> core_pmus(const std::string& folder)
{
    std::vector<std::string> names;
    std::error_code absent;
    for (const auto& entry : std::filesystem::directory_iterator(folder, absent)) {
        // Those of arm64 have their processor's name, and list its CPUs.
        const std::string name = entry.path().filename();
        if (name == "cpu" || name.starts_with("cpu_") || exists(entry.path() / "cpus", absent))
            names.push_back(name);
    }
    std::ranges::sort(names);
    return names;
}

bool has_pmu(const std::string& root)
{
    return !core_pmus(root + "/sys/bus/event_source/devices").empty();
}

} // namespace cctrace
