// SPDX-License-Identifier: GPL-2.0-only
#include "cli/live/record_habits.hpp"

#include "base/quantity.hpp"
#include "base/text.hpp"

#include <unistd.h>

#include <algorithm>
#include <bit>

namespace cctrace {

void RecordHabits::add(Options& options)
{
    options.hidden_flag("all-cpus", all_cpus_)
        .hidden_flag("all-user", all_user_)
        .hidden_flag("all-kernel", all_kernel_)
        .hidden_value("call-graph", call_graphs_)
        .hidden_value("mmap-pages,m", pages_)
        .hidden_value("clockid,k", clocks_)
        .needless({"call-chains,g",
                   "timestamp,T",
                   "period,P",
                   "raw-samples,R",
                   "stat,s",
                   "sample-cpu",
                   "verbose,v",
                   "per-thread",
                   "no-buffering",
                   "no-buildid,B",
                   "no-buildid-cache,N",
                   "buildid-all",
                   "buildid-mmap",
                   "compression-level,z",
                   "exclude-perf",
                   "namespaces",
                   "no-bpf-event",
                   "strict-freq",
                   "force,f",
                   "synth=",
                   "proc-map-timeout=",
                   "vmlinux="})
        .refused({"branch-any,b", "branch-filter,j="},
                 "the nearest is -e branch-misses, which has whole chains")
        .refused({"data,d", "weight,W", "phys-data"},
                 "to see who touches an address, give -e mem:ADDRESS")
        .refused({"intr-regs,I", "user-regs="},
                 "a probe can fetch registers, as in -e 'kprobe:vfs_read size=$arg3'")
        .refused({"no-inherit,i"}, "give -t for single threads, or --pid to a reading command")
        .refused({"switch-events"}, "--off-cpu records each wait")
        .refused({"user-callchains", "kernel-callchains"},
                 "both are recorded; give --no-kernel or --no-user to 'cctrace report'")
        .refused({"realtime,r="}, "run it under chrt, or raise --buffer-size")
        .refused({"overwrite", "snapshot,S"},
                 "--last keeps the recent past, and writes it at SIGUSR2")
        .refused({"switch-output="}, "--rotate writes numbered files")
        .refused({"no-samples,n", "group"}, "'perf stat' counts events");
}

void RecordHabits::apply(RecordPlan& plan) const
{
    plan.targets.all |= all_cpus_;
    if (all_user_ != all_kernel_)
        plan.event_flags = all_user_ ? CCTRACE_EVENT_F_NO_KERNEL : CCTRACE_EVENT_F_NO_USER;

    // Tables serve for each of these, and need no copy of the stack whose size could be given.
    for (const std::string& text : call_graphs_) {
        const std::string mode(trim(text.substr(0, text.find(','))));
        if (mode != "fp" && mode != "dwarf")
            throw Error("cctrace cannot do --call-graph '{}'; leave it out, and chains are whole",
                        escape(text));
    }
    for (const std::string& clock : clocks_) {
        if (clock != "1" && !matches_glob("*[Mm][Oo][Nn][Oo]", clock) &&
            !matches_glob("*[Tt][Oo][Nn][Ii][Cc]", clock))
            throw Error("cctrace cannot use the clock '{}'; its times are CLOCK_MONOTONIC",
                        escape(clock));
    }
    for (const std::string& text : pages_) {
        const std::string size = text.substr(0, text.find(','));
        const auto pages = parse_number<std::uint32_t>(size);
        const std::uint64_t page_size = ::sysconf(_SC_PAGESIZE);
        const std::uint64_t bytes = pages ? *pages * page_size : parse_size("-m", size);
        if (bytes == 0 || bytes > CCTRACE_LIMIT_RING_BYTES)
            throw Error("-m is out of range; give it from one page to 1G");
        plan.config.ring_bytes = std::bit_ceil(std::max(bytes, page_size));
    }
}

} // namespace cctrace
