// SPDX-License-Identifier: GPL-2.0-only
#include "continuous/top.hpp"
#include "base/text.hpp"
#include "cli/live/record_options.hpp"
#include "cli/live/record_segments.hpp"

namespace cctrace {
namespace {

constexpr Help help{
    "top [OPTION]... [-a | -p PID | -t TID | --cgroup PATH] [-- COMMAND...]",
    "Show the hottest functions, live. It takes the targets and events of record, and\n"
    "watches the whole system by default. It needs root. In a pipe it prints a table\n"
    "at each interval.\n\n"
    "Enter opens a function's callers and callees, and Esc goes back. w switches between\n"
    "CPU time and waits, p narrows to a process, t sorts by total, f freezes, s saves\n"
    "what is shown as a recording, and q quits.",
    "  sudo cctrace top\n"
    "  sudo cctrace top -p 1234\n"
    "  sudo cctrace top -e kmem:mm_page_alloc\n"
    "  sudo cctrace top --interval 10 --duration 1m > top.txt\n",
};

/// Shorter ones cost the most, and matter the least.
constexpr std::uint64_t least_wait_ns = 1'000'000;

int top(const Arguments& arguments)
{
    std::string interval = "2s";
    unsigned rows = 20;
    Options options(help);
    options.value("interval", "TIME", interval, "how much each table covers (2s)")
        .value("limit", "N", rows, "rows of a table in a pipe (20; 0 is all)");
    RecordOptions recording(options, {.command = "top", .all_by_default = true});
    if (!options.parse(arguments))
        return 0;

    RecordPlan plan = recording.plan(arguments);
    if (plan.spans.leaks != SpanPlan::Leaks::none)
        throw Error("leaks are known only at the end; run 'cctrace record --leaks'");
    plan.quiet = true;
    plan.source_lines = false;
    SegmentPlan& segments = plan.segments.emplace();
    segments.length = parse_interval("--interval", interval);

    const bool interactive = ::isatty(STDIN_FILENO) != 0 && ::isatty(STDOUT_FILENO) != 0 &&
                             environment("TERM") != "dumb";
    if (interactive) {
        segments.files.emplace().checks_folder = options.given("output");
        segments.signals = TopScreen::signals;
    }
    if (interactive && !options.given("event") && (plan.config.flags & CCTRACE_F_OFF_CPU) == 0) {
        plan.config.flags |= CCTRACE_F_OFF_CPU;
        plan.config.min_wait_ns = least_wait_ns;
    }
    segments.make_sinks = [=](Destination& destination, const Watchdog& watchdog) {
        SegmentSinks sinks;
        if (interactive)
            sinks.push_back(std::make_unique<TopScreen>(destination, watchdog));
        else
            sinks.push_back(std::make_unique<TopTables>(rows != 0 ? rows : UINT32_MAX));
        return sinks;
    };
    return run_plan(plan);
}

const Command command("top", "show the hottest functions, live", top);

} // namespace
} // namespace cctrace
