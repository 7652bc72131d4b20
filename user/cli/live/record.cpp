// SPDX-License-Identifier: GPL-2.0-only
#include "cli/live/record_options.hpp"
#include "cli/live/record_segments.hpp"

namespace cctrace {
namespace {

constexpr Help help{
    "record [OPTION]... [-a | -p PID | -t TID | --cgroup PATH] [-- COMMAND...]",
    "Record kernel and user call chains: of a command and its descendants, of running\n"
    "processes, of a cgroup, or of the whole system. It needs root. It stops at Ctrl-C,\n"
    "after --duration, or when the command or the processes exit.\n\n"
    "perf's options work too, such as -g, --call-graph and -m.",
    "  sudo cctrace record -- xz -k big.tar\n"
    "  sudo cctrace record -a --duration 10\n"
    "  sudo cctrace record -e kmem:mm_page_alloc -p 1234\n"
    "  sudo cctrace record -e syscalls:sys_enter_write --filter 'count > 1M' -a\n"
    "  sudo cctrace record -e kretprobe:do_sys_openat2 --filter 'retval < 0' -u www-data\n"
    "  sudo cctrace record --slow syscalls --min-time 50ms -p 1234\n"
    "  sudo cctrace record --leaks malloc -- ./server --once\n"
    "  sudo cctrace record -a -F 99 --rotate 10m --keep 1G\n"
    "  sudo cctrace record --last 30s --slow syscalls:fsync --off-cpu -p 1234\n"
    "  sudo cctrace record --off-cpu --wakers --min-wait 1ms -p \"$(pidof server)\"\n",
};

int run(const Arguments& arguments)
{
    Options options(help);
    RecordOptions recording(options, {.command = "record"});
    SegmentOptions segments;
    segments.add(options);
    if (!options.parse(arguments))
        return 0;
    RecordPlan plan = recording.plan(arguments);
    segments.apply(options, plan);
    return run_plan(plan);
}

const Command command("record", "record the call chains of a command, processes or the system",
                      run);

} // namespace
} // namespace cctrace
