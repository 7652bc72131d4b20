// SPDX-License-Identifier: GPL-2.0-only
#include "base/quantity.hpp"
#include "base/text.hpp"
#include "cli/options.hpp"
#include "record/child.hpp"
#include "record/recorder.hpp"
#include "session/targets.hpp"

#include <bit>
#include <cstdio>

namespace cctrace {
namespace {

using namespace std::chrono_literals;

constexpr Help help{
    "record [OPTION]... [-a | -p PID,... | --cgroup PATH] [-- COMMAND...]",
    "Record kernel and user call chains: of a command and its descendants, of running\n"
    "processes, of a cgroup, or of the whole system. It needs root. It stops at Ctrl-C,\n"
    "after --duration, or when the command or the processes exit.",
    "  sudo cctrace record -- xz -k big.tar\n"
    "  sudo cctrace record -a --duration 10\n"
    "  sudo cctrace record -e kmem:mm_page_alloc -p 1234\n"
    "  sudo cctrace record --off-cpu --wakers --min-wait 1ms -p \"$(pidof server)\"\n",
};

constexpr std::uint64_t least_ring_bytes = 4096;
/// It has to fit in a netlink message.
constexpr std::uint64_t longest_cpu_list = 3000;

void require_between(std::string_view option, std::uint64_t value, std::uint64_t least,
                     std::uint64_t most, std::string_view unit = {})
{
    if (value < least || value > most)
        throw Error("{} is out of range; give it from {} to {}{}", option, least, most, unit);
}

/// The command line of `record`, and its checks.
class RecordOptions {
public:
    RecordOptions()
    {
        SessionConfig& config = plan_.config;
        options_
            .value("event,e", "EVENT", plan_.events,
                   "an event, a glob, kprobe:FUNCTION or uprobe:FILE:FUNCTION; may repeat "
                   "(cpu-clock)")
            .value("freq,F", "HZ", plan_.hz, "samples a second of the timer and of counters (999)")
            .flag("off-cpu", off_cpu_, "also record each wait, with its chain and its length")
            .flag("wakers", wakers_, "--off-cpu, with who ended each wait")
            .value("min-wait", "TIME", min_wait_,
                   "--off-cpu, with only a total for shorter waits; microseconds if it has no unit")
            .flag("all,a", plan_.all, "record the whole system")
            .value("pid,p", "PID,...", pids_, "record these processes and their new children")
            .value("cgroup", "PATH", cgroup_, "record a cgroup and those below it")
            .value("cpu,C", "LIST", cpus_,
                   "open events only on these CPUs, such as 0-3,8; -a without -p or --cgroup")
            .value("duration", "SECONDS", duration_, "stop after this time")
            .value("output,o", "FILE", plan_.output, "where to write (cctrace.data)")
            .flag("as-root", plan_.as_root, "under sudo, run the command as root and not as you")
            .flag("no-debuginfo", no_debuginfo_, "do not look up inlined frames and source lines")
            .value("max-stack", "N", config.max_stack, "frames in each half of a chain (1024)")
            .value("unwind", "auto|fp", unwind_,
                   "walk user stacks by unwind tables, or by frame pointers alone (auto)")
            .flag("no-wait", no_wait_, "never pause a thread until an unwind table is loaded")
            .value("max-pause", "TIME", max_pause_,
                   "the longest such pause; milliseconds if it has no unit (1s)")
            .value(
                "max-overhead", "PERCENT", max_overhead_,
                "of each CPU's time that samples may take (25 for timers and counters, 90 in all)")
            .value("buffer-size", "SIZE", buffer_size_, "of each CPU's ring (4M)")
            .value("table-memory", "SIZE", table_memory_, "kernel memory for unwind tables (256M)")
            .value("max-requests", "N", config.requests, "deferred walks at one time (4096)")
            .flag("check-unwinder", check_, "compare each kernel chain with the kernel's own")
            .command(plan_.command);
    }

    /// Nothing if it has printed the help.
    std::optional<RecordPlan> parse(const Arguments& arguments)
    {
        if (!options_.parse(arguments))
            return std::nullopt;
        read_targets();
        read_modes();
        read_limits();
        if (plan_.events.empty())
            plan_.events = {"cpu-clock"};
        plan_.source_lines = !no_debuginfo_;
        plan_.command_line = "cctrace record";
        for (const std::string& word : arguments)
            plan_.command_line += ' ' + word;
        return plan_;
    }

private:
    void read_targets()
    {
        plan_.pids = parse_pids(pids_);
        if (options_.given("cgroup"))
            plan_.cgroup = cgroup_;
        if (options_.given("cpu")) {
            require_between("the length of -C", cpus_.size(), 1, longest_cpu_list, " characters");
            plan_.config.cpus = cpus_;
            plan_.all |= pids_.empty() && !plan_.cgroup;
        }
        const int kinds = int{plan_.all} + int{!pids_.empty()} + int{plan_.cgroup.has_value()};
        if (kinds > 1)
            throw Error("-a, -p and --cgroup exclude each other; give one of them");
        if (kinds == 0 && plan_.command.empty())
            throw Error("there is nothing to record; give a command, -p PID, --cgroup PATH or -a");
        if (options_.given("duration"))
            plan_.duration = parse_time("--duration", duration_, 1s);
        if (plan_.duration == 0ns)
            throw Error("--duration is zero; give it a time such as 10 or 500ms");
    }

    void read_modes()
    {
        if (unwind_ != "auto" && unwind_ != "fp")
            throw Error("'{}' is not a way to unwind; give --unwind auto or fp", escape(unwind_));
        const auto set = [&](bool wanted, std::uint32_t flag) {
            plan_.config.flags |= wanted ? flag : 0;
        };
        set(unwind_ == "fp", CCTRACE_F_FRAME_POINTERS);
        set(no_wait_, CCTRACE_F_NO_WAIT);
        set(check_, CCTRACE_F_CHECK);
        set(off_cpu_ || wakers_ || options_.given("min-wait"), CCTRACE_F_OFF_CPU);
        set(wakers_, CCTRACE_F_WAKERS);
        plan_.config.min_wait_ns = parse_time("--min-wait", min_wait_, 1us).count();
    }

    void read_limits()
    {
        SessionConfig& config = plan_.config;
        require_between("-F", plan_.hz, 1, CCTRACE_LIMIT_HZ);
        require_between("--max-stack", config.max_stack, 1, CCTRACE_LIMIT_MAX_STACK);
        require_between("--max-requests", config.requests, 1, CCTRACE_LIMIT_REQUESTS);
        if (options_.given("max-pause")) {
            const auto time = parse_time("--max-pause", max_pause_, 1ms);
            const auto ms = std::chrono::ceil<std::chrono::milliseconds>(time).count();
            require_between("--max-pause", ms, 1, CCTRACE_LIMIT_MAX_PAUSE_MS, " ms");
            config.max_pause_ms = ms;
        }
        if (options_.given("max-overhead")) {
            config.max_overhead =
                parse_number<std::uint32_t>(trim(max_overhead_, " %")).value_or(0);
            require_between("--max-overhead", *config.max_overhead, 1, 100, " percent");
        }
        if (options_.given("buffer-size")) {
            const std::uint64_t bytes = parse_size("--buffer-size", buffer_size_);
            require_between("--buffer-size", bytes, least_ring_bytes, CCTRACE_LIMIT_RING_BYTES,
                            " bytes");
            config.ring_bytes = std::bit_ceil(bytes);
        }
        if (options_.given("table-memory"))
            config.table_bytes = parse_size("--table-memory", table_memory_);
    }

    RecordPlan plan_;
    std::vector<std::string> pids_;
    std::string cgroup_;
    std::string cpus_;
    std::string duration_;
    std::string unwind_ = "auto";
    std::string min_wait_ = "0";
    std::string max_pause_;
    std::string max_overhead_;
    std::string buffer_size_;
    std::string table_memory_;
    bool off_cpu_ = false;
    bool wakers_ = false;
    bool no_wait_ = false;
    bool no_debuginfo_ = false;
    bool check_ = false;
    Options options_{help};
};

int run(const Arguments& arguments)
{
    const std::optional<RecordPlan> plan = RecordOptions().parse(arguments);
    try {
        return plan ? record(*plan) : 0;
    } catch (const CommandError& error) {
        std::fprintf(stderr, "cctrace: %s\n", error.what());
        return error.status();
    }
}

const Command command("record", "record the call chains of a command, processes or the system",
                      run);

} // namespace
} // namespace cctrace
