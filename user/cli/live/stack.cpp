// SPDX-License-Identifier: GPL-2.0-only
#include "base/text.hpp"
#include "cli/options.hpp"
#include "record/snapshot.hpp"
#include "session/targets.hpp"
#include "views/thread_stacks.hpp"

namespace cctrace {
namespace {

constexpr Help help{
    "stack [OPTION]... PID...",
    "Print the state and the kernel and user chain of each thread of running processes,\n"
    "without stopping them. Threads whose chains are the same are shown together. It\n"
    "needs root.",
    "  sudo cctrace stack 1234\n"
    "  sudo cctrace stack --no-debuginfo $(pidof nginx)\n",
};

int run(const Arguments& arguments)
{
    SessionConfig config;
    bool no_debuginfo = false;
    std::vector<std::string> operands;
    Options options(help);
    options.value("max-stack", "N", config.max_stack, "frames in each half of a chain (1024)")
        .flag("no-debuginfo", no_debuginfo, "do not look up inlined frames and source lines")
        .operands(operands);
    if (!options.parse(arguments))
        return 0;
    if (operands.empty())
        throw Error("no process is given; run 'cctrace stack PID'");
    if (config.max_stack < 1 || config.max_stack > CCTRACE_LIMIT_MAX_STACK)
        throw Error("--max-stack is out of range; give it from 1 to {}", CCTRACE_LIMIT_MAX_STACK);

    const std::vector<std::uint32_t> pids = parse_pids(operands);
    const Snapshot snapshot = take_snapshot(pids, config, !no_debuginfo);
    for (const std::uint32_t pid : snapshot.pids)
        fmt::print("{}{}", pid == snapshot.pids.front() ? "" : "\n",
                   describe_threads(snapshot.recording, pid));
    if (snapshot.lost_threads != 0)
        warn(fmt::format("{} could not be sampled; give fewer processes, or a lower --max-stack",
                         format_count(snapshot.lost_threads, "thread")));
    return snapshot.pids.size() == pids.size() && snapshot.lost_threads == 0 ? 0 : 1;
}

const Command command("stack", "print what each thread of a running process is doing now", run);

} // namespace
} // namespace cctrace
