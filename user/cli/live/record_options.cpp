// SPDX-License-Identifier: GPL-2.0-only
#include "cli/live/record_options.hpp"

#include "base/file.hpp"
#include "base/quantity.hpp"
#include "base/text.hpp"
#include "record/child.hpp"
#include "session/targets.hpp"

#include <algorithm>
#include <bit>
#include <cstdio>

namespace cctrace {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t least_ring_bytes = 4096;
/// It has to fit in a netlink message.
constexpr std::uint64_t longest_cpu_list = 3000;

void require_between(std::string_view option, std::uint64_t value, std::uint64_t least,
                     std::uint64_t most, std::string_view unit = {})
{
    if (value < least || value > most)
        throw Error("{} is out of range; give it from {} to {}{}", option, least, most, unit);
}

/// The kernel keeps only the beginning of a long name.
std::string as_kernel_comm(const std::string& glob)
{
    constexpr std::size_t kept = sizeof(cctrace_thread::comm) - 1;
    return glob.find_first_of("*?[\\") >= kept ? glob.substr(0, kept) : glob;
}

} // namespace

RecordOptions::RecordOptions(Options& options, const Use& use) : options_(options), use_(use)
{
    SessionConfig& config = plan_.config;
    options_
        .value("event,e", "EVENT", repeated_,
               "an event, a glob, a probe (kprobe:, kretprobe:, uprobe:, uretprobe:, usdt:) or "
               "a watchpoint (mem:); may repeat (cpu-clock)")
        .value("filter", "EXPR", repeated_,
               "keep only these events of the -e before, as in 'ret < 0 && comm ~ \"post*\"'")
        .value("freq,F", "HZ", hz_, "samples a second of the timer and of counters, or max (999)")
        .value("count,c", "N", period_, "sample every Nth event; of the timer, nanosecond")
        .flag("off-cpu", off_cpu_, "also record each wait, with its chain and its length")
        .flag("wakers", wakers_, "--off-cpu, with who ended each wait")
        .value("min-wait", "TIME", min_wait_,
               "--off-cpu, with only a total for shorter waits; microseconds if it has no unit")
        .flag("all,a", plan_.targets.all, "record the whole system")
        .value("pid,p", "PID,...", pids_, "record these processes and their new children")
        .flag("children", plan_.targets.children, "with -p, also the descendants that exist")
        .value("tid,t", "TID,...", tids_, "record these threads")
        .value("cgroup,G", "PATH", cgroup_, "record a cgroup and those below it")
        .value("uid,u", "USER", user_, "only this user's tasks; alone, it implies -a")
        .value("comm", "GLOB", plan_.targets.comms,
               "only threads or processes of this name; may repeat; alone, it implies -a")
        .value("cpu,C", "LIST", cpus_,
               "open events only on these CPUs, such as 0-3,8; alone, it implies -a")
        .value("delay,D", "TIME", delay_, "start after this time; milliseconds if it has no unit")
        .value("duration", "SECONDS", duration_, "stop after this time")
        .value("output,o", "FILE", plan_.output, "where to write (cctrace.data)")
        .flag("quiet,q", plan_.quiet, "print only warnings and errors")
        .flag("as-root", plan_.as_root, "under sudo, run the command as root and not as you")
        .flag("no-debuginfo", no_debuginfo_, "do not look up inlined frames and source lines")
        .flag("no-python", no_python_, "do not read Python's own frames")
        .value("max-stack", "N", config.max_stack, "frames in each half of a chain (1024)")
        .value("unwind", "auto|fp", unwind_,
               "walk user stacks by unwind tables, or by frame pointers alone (auto)")
        .flag("no-wait", no_wait_, "never pause a thread until an unwind table is loaded")
        .value("max-pause", "TIME", max_pause_,
               "the longest such pause; milliseconds if it has no unit (1s)")
        .value("max-overhead", "PERCENT", max_overhead_,
               "of each CPU's time that samples may take (25 for timers and counters, 90 in all)")
        .value("buffer-size", "SIZE", buffer_size_, "of each CPU's ring (4M)")
        .value("table-memory", "SIZE", table_memory_, "kernel memory for unwind tables (256M)")
        .value("cache", "DIR|none", plan_.cache,
               "where unwind tables are kept between recordings (/var/cache/cctrace)")
        .value("max-requests", "N", config.requests, "deferred walks at one time (4096)")
        .flag("check-unwinder", check_, "compare each chain with that of a slower walk")
        .command(plan_.command);
    spans_.add(options_);
    habits_.add(options_);
}

RecordPlan RecordOptions::plan(const Arguments& arguments)
{
    arguments_ = arguments;
    habits_.apply(plan_);
    read_events();
    read_rate();
    read_targets();
    read_times();
    read_modes();
    read_limits();
    read_cache();
    plan_.source_lines = !no_debuginfo_;
    plan_.command_line = fmt::format("cctrace {}", use_.command);
    for (const std::string& word : arguments)
        plan_.command_line += ' ' + word;
    return plan_;
}

void RecordOptions::read_events()
{
    std::vector<std::string>* filters = nullptr;
    for (const auto& [option, value] : options_.in_order()) {
        if (option == "event" || option == "slow")
            filters = &(option == "event" ? plan_.events : plan_.spans.slow)
                           .emplace_back(EventRequest{value})
                           .filters;
        else if (option == "trigger")
            filters = &plan_.triggers.emplace_back(EventRequest{value}).filters;
        else if (option == "leaks")
            filters = &plan_.spans.leak_filters;
        else if (option == "filter" && filters == nullptr)
            throw Error("--filter applies to the -e before it; put the event first");
        else if (option == "filter")
            filters->push_back(value);
    }
    spans_.apply(options_, plan_.spans);
    if (plan_.events.empty() && (plan_.spans.empty() || options_.given("freq")))
        plan_.events = {{"cpu-clock"}};
}

void RecordOptions::read_rate()
{
    if (options_.given("freq") && options_.given("count"))
        throw Error("-F and -c exclude each other; give one of them");
    if (options_.given("count")) {
        plan_.period = parse_number<std::uint64_t>(trim(period_)).value_or(0);
        require_between("-c", plan_.period, 1, INT64_MAX);
    }
    if (hz_ == "max") {
        const auto most = read_file("/proc/sys/kernel/perf_event_max_sample_rate").value_or("");
        plan_.hz = std::min<unsigned>(parse_number<unsigned>(trim(most, "\n")).value_or(plan_.hz),
                                      CCTRACE_LIMIT_HZ);
    } else if (options_.given("freq")) {
        plan_.hz = parse_number<unsigned>(trim(hz_, " +")).value_or(0);
        require_between("-F", plan_.hz, 1, CCTRACE_LIMIT_HZ, ", or max");
    }
}

void RecordOptions::read_targets()
{
    TargetPlan& targets = plan_.targets;
    targets.pids = parse_pids(pids_);
    targets.tids = parse_pids(tids_);
    if (options_.given("cgroup"))
        targets.cgroup = cgroup_;
    // perf needs -a beside -G.
    targets.all &= !(targets.cgroup && std::ranges::count(arguments_, "-G") != 0);
    if (int{targets.all} + int{!pids_.empty()} + int{!tids_.empty()} +
            int{targets.cgroup.has_value()} >
        1)
        throw Error("-a, -p, -t and --cgroup exclude each other; give one of them");
    if (targets.children && pids_.empty() && plan_.command.empty())
        throw Error("--children adds the descendants of -p; give that too");
    read_conditions();
    targets.all |= use_.all_by_default && targets.empty() && plan_.command.empty();
    if (targets.empty() && plan_.command.empty())
        throw Error("there is nothing to record; give a command, -p PID, --cgroup PATH or -a");
}

void RecordOptions::read_conditions()
{
    TargetPlan& targets = plan_.targets;
    if (options_.given("cpu")) {
        require_between("the length of -C", cpus_.size(), 1, longest_cpu_list, " characters");
        plan_.config.cpus = cpus_;
    }
    if (options_.given("uid"))
        targets.user = parse_user(user_);
    require_between("the number of --comm", targets.comms.size(), 0, CCTRACE_LIMIT_COMMS);
    for (std::string& glob : targets.comms) {
        require_between("the length of --comm", glob.size(), 1, CCTRACE_LIMIT_COMM_GLOB);
        glob = as_kernel_comm(glob);
    }
    targets.all |= targets.empty() && (plan_.config.cpus || targets.user || !targets.comms.empty());
}

void RecordOptions::read_times()
{
    plan_.delay = parse_time("-D", delay_, 1ms);
    if (plan_.delay > 24h)
        throw Error("-D is out of range; give it up to 24h");
    if (options_.given("duration"))
        plan_.duration = parse_time("--duration", duration_, 1s);
    if (plan_.duration == 0ns)
        throw Error("--duration is zero; give it a time such as 10 or 500ms");
}

void RecordOptions::read_modes()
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
    if (no_python_)
        plan_.config.flags &= ~CCTRACE_F_RUNTIMES;
    plan_.config.min_wait_ns = parse_time("--min-wait", min_wait_, 1us).count();
}

void RecordOptions::read_limits()
{
    SessionConfig& config = plan_.config;
    require_between("--max-stack", config.max_stack, 1, CCTRACE_LIMIT_MAX_STACK);
    require_between("--max-requests", config.requests, 1, CCTRACE_LIMIT_REQUESTS);
    if (options_.given("max-pause")) {
        const auto time = parse_time("--max-pause", max_pause_, 1ms);
        const auto ms = std::chrono::ceil<std::chrono::milliseconds>(time).count();
        require_between("--max-pause", ms, 1, CCTRACE_LIMIT_MAX_PAUSE_MS, " ms");
        config.max_pause_ms = ms;
    }
    if (options_.given("max-overhead")) {
        config.max_overhead = parse_number<std::uint32_t>(trim(max_overhead_, " %")).value_or(0);
        require_between("--max-overhead", *config.max_overhead, 1, 100, " percent");
    }
    if (options_.given("buffer-size")) {
        const std::uint64_t bytes = parse_size("--buffer-size", buffer_size_);
        require_between("--buffer-size", bytes, least_ring_bytes, CCTRACE_LIMIT_RING_BYTES,
                        " bytes");
        config.ring_bytes = std::bit_ceil(std::max<std::uint64_t>(bytes, ::getpagesize()));
    }
    if (options_.given("table-memory"))
        config.table_bytes = parse_size("--table-memory", table_memory_);
}

/// A recording does without the default folder in silence, as on a read-only system.
void RecordOptions::read_cache()
{
    if (plan_.cache == "none")
        plan_.cache.clear();
    else if (options_.given("cache"))
        PieceCache::open_folder(plan_.cache);
}

int run_plan(const RecordPlan& plan)
{
    try {
        return record(plan);
    } catch (const CommandError& error) {
        std::fprintf(stderr, "cctrace: %s\n", error.what());
        return error.status();
    }
}

} // namespace cctrace
