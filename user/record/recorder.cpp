// SPDX-License-Identifier: GPL-2.0-only
#include "record/recorder.hpp"

#include "arch/architecture.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "events/catalogue.hpp"
#include "files/worker.hpp"
#include "record/child.hpp"
#include "record/destination.hpp"
#include "record/output_path.hpp"
#include "record/segmented_output.hpp"
#include "record/waits.hpp"
#include "session/targets.hpp"
#include "views/summary_text.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include <ctime>

namespace cctrace {
namespace {

using Clock = std::chrono::steady_clock;

/// About this much of the end is missing after a crash.
constexpr std::chrono::seconds flush_interval(1);
/// 4 MiB of code. A run touches little of a larger program, so its pieces come on demand.
constexpr std::size_t most_preloaded_pieces = 64;

Header header_for(const RecordPlan& plan)
{
    utsname system{};
    ::uname(&system);
    return {
        .command_line = plan.command_line,
        .hostname = system.nodename,
        .kernel_release = system.release,
        .tool_version = CCTRACE_VERSION,
        .unix_time = static_cast<std::uint64_t>(std::time(nullptr)),
        .max_stack = plan.config.max_stack,
        .machine = std::string(host_architecture().name),
    };
}

Progress progress_of(const SessionStatus& status)
{
    Progress progress{status.start_ns, status.stop_ns != 0 ? status.stop_ns : status.now_ns, {}};
    for (std::size_t counter = 0; counter < counter_names.size(); ++counter)
        progress.counters.emplace(counter_names[counter], status.counters[counter]);
    return progress;
}

/// Leaving them out unasked would lose the samples of a target that runs there.
void warn_of_isolated_cpus()
{
    const std::string cpus = read_file("/sys/devices/system/cpu/nohz_full").value_or("");
    // With none, the file holds a blank line or "(null)".
    if (const auto length = cpus.find_first_not_of("0123456789,-"); length != 0 && !cpus.empty())
        warn(fmt::format(
            "sampling interrupts the nohz_full CPUs {}; give -C the others to spare them",
            cpus.substr(0, length)));
}

/// One recording, from the opening of the device to the summary.
class Recorder {
public:
    /// `child` is null without a command.
    Recorder(const RecordPlan& plan, Child* child) : plan_(plan), child_(child) {}
    Recorder(const Recorder&) = delete;
    Recorder& operator=(const Recorder&) = delete;
    ~Recorder() { destination_.close(); }

    /// Returns false if the recording is cut short, which it has said.
    bool run()
    {
        open_output();
        add_events();
        add_targets();
        add_spans();
        preload_tables();

        Pipeline pipeline(device_, plan_.config.ring_bytes, namer_, output_->sink(), events_);
        if (plan_.delay.count() != 0)
            delay();
        start();
        wait_for_end(pipeline);
        run_command(watchdog_, Watchdog::for_walks, device_, [&] { control_.stop(); });
        end_command(pipeline);
        catalogue_.warn_of_missed_returns();
        pipeline.flush(progress());
        finish_naming(watchdog_, pipeline, namer_, plan_.source_lines);
        return close(pipeline.failure());
    }

    /// Whether a signal or the clock ended the recording, and so the command.
    [[nodiscard]] bool was_stopped() const { return was_stopped_; }

private:
    void open_output()
    {
        const std::optional<SegmentPlan>& segments = plan_.segments;
        if (!segments || segments->files)
            destination_.open(watchdog_);
        if (segments)
            output_ = std::make_unique<SegmentedOutput>(
                *segments, destination_, header_for(plan_),
                SegmentedOutput::Session{watchdog_, device_, control_, namer_});
        else
            output_ = std::make_unique<SingleFile>(destination_, header_for(plan_));
    }

    std::vector<EventSpec> resolve_events()
    {
        std::vector<EventSpec> events = catalogue_.resolve(plan_.events);
        std::ranges::for_each(events, [this](EventSpec& event) { set_rate(event); });
        if (plan_.triggers.empty())
            return events;
        for (EventSpec& trigger : catalogue_.resolve(plan_.triggers)) {
            if (trigger.kind == EventKind::timer)
                throw Error("{} cannot be a trigger; give a trace event or a probe",
                            escape(trigger.name));
            trigger.name.insert(0, trigger_prefix);
            if (trigger.kind != EventKind::tracepoint)
                trigger.period = std::max<std::uint64_t>(trigger.period, 1);
            events.push_back(std::move(trigger));
        }
        return events;
    }

    void set_rate(EventSpec& event) const
    {
        if (event.period == 0)
            event.period = plan_.period;
        if (event.kind == EventSpec::Kind::tracepoint)
            return;
        event.hz = event.period == 0 ? plan_.hz : 0;
        event.flags = event.flags != 0 ? event.flags : plan_.event_flags;
    }

    void add_events()
    {
        std::vector<std::string> refused;
        bool interrupts = false;
        for (EventSpec& event : resolve_events()) {
            const bool sampled = event.kind != EventSpec::Kind::tracepoint;
            try {
                const auto [id, refused_cpus] = control_.add_event(event);
                if (!refused_cpus.empty())
                    warn(fmt::format("leaving out CPUs {} for {}, which they do not have",
                                     refused_cpus, escape(event.name)));
                interrupts |= sampled;
                events_.samples.resize(std::max<std::size_t>(events_.samples.size(), id + 1));
                events_.samples[id] = output_->sink().add_event(
                    {event.name, event.kind, event.format,
                     sampled ? 1 : std::max<std::uint64_t>(event.period, 1)});
                event_names_.push_back(event.name);
            } catch (const ModuleError& error) {
                refused.push_back(fmt::format("{}: {}", escape(event.name), error.what()));
                if (!event.from_glob)
                    throw Error("cannot record {}", refused.back());
            }
        }
        if (event_names_.empty() && !refused.empty())
            throw Error("cannot record {}", refused.at(0));
        if (!refused.empty())
            warn(fmt::format("leaving out {}, such as {}", format_count(refused.size(), "event"),
                             refused.front()));
        if (interrupts && !plan_.config.cpus)
            warn_of_isolated_cpus();
        if ((plan_.config.flags & CCTRACE_F_OFF_CPU) != 0)
            events_.waits = output_->sink().add_event(
                {event_names_.emplace_back("off-cpu"), EventKind::off_cpu, {}});
    }

    void add_targets()
    {
        for (const pid_t helper : {destination_.pid(), spawner_.pid()})
            control_.add_target(CCTRACE_ATTR_TARGET_HELPER, helper);
        process_exits_ = cctrace::add_targets(control_, plan_.targets);
        if (command_is_target())
            control_.add_target(CCTRACE_ATTR_TARGET_EXEC, child_->pid());
        if (child_ != nullptr)
            command_exit_ = watch_process(child_->pid());
    }

    void add_spans()
    {
        const TargetPlan& targets = plan_.targets;
        AllocatorSearch search{.program = command_is_target() ? child_->program() : "",
                               .command = plan_.command,
                               .processes = targets.pids.empty() ? targets.tids : targets.pids,
                               .all_processes = targets.all || targets.cgroup || targets.children};
        AddedSpans added = cctrace::add_spans(control_, catalogue_, plan_.spans, std::move(search));
        events_.spans = std::move(added.tables);
        event_names_.insert(event_names_.begin(), added.names.begin(), added.names.end());
    }

    [[nodiscard]] bool command_is_target() const
    {
        return child_ != nullptr && plan_.targets.empty();
    }

    void preload_tables()
    {
        if ((plan_.config.flags & CCTRACE_F_FRAME_POINTERS) != 0)
            return;
        tables_.preload_system();
        // Where nobody waits for a piece, a late one costs chains.
        const bool no_wait = (plan_.config.flags & CCTRACE_F_NO_WAIT) != 0;
        if (command_is_target())
            tables_.preload(child_->program(), no_wait ? SIZE_MAX : most_preloaded_pieces);
        await_idle(watchdog_, Watchdog::at_once, tables_.thread());
    }

    /// A command runs meanwhile.
    void delay()
    {
        if (child_ != nullptr)
            release_command();
        std::array<pollfd, 2> sources{
            {{watchdog_.fd(), POLLIN, 0}, {command_exit_.get(), POLLIN, 0}}};
        const auto ms = std::chrono::ceil<std::chrono::milliseconds>(plan_.delay).count();
        ::poll(sources.data(), sources.size(), static_cast<int>(ms));
        if (sources[1].revents != 0)
            warn("the command ended before -D had passed");
    }

    /// Only its exec makes the recording worth keeping.
    void release_command()
    {
        child_->release(watchdog_);
        destination_.commit();
    }

    void tell(const std::string& news) const
    {
        if (!plan_.quiet)
            say(news);
    }

    void start()
    {
        if (watchdog_.signals() == 0)
            run_command(watchdog_, Watchdog::at_once, device_, [&] { control_.start(); });
        if (watchdog_.signals() != 0 && child_ != nullptr && plan_.delay.count() != 0)
            child_->signal(SIGTERM);
        if (watchdog_.signals() != 0)
            throw Error("interrupted before the recording began");
        if (plan_.duration) {
            const SessionStatus status = control_.status();
            deadline_ = Clock::now() + *plan_.duration -
                        std::chrono::nanoseconds(status.now_ns - status.start_ns);
        }

        const std::string announcement = fmt::format(
            "Recording {} to {}{}\n",
            event_names_.size() <= 3 ? escape(fmt::format("{}", fmt::join(event_names_, ", ")))
                                     : format_count(event_names_.size(), "event"),
            output_->label(), child_ != nullptr || plan_.duration ? "" : "; Ctrl-C stops it");
        if (child_ == nullptr)
            destination_.commit();
        // Before the command's own output.
        tell(announcement);
        if (child_ != nullptr && plan_.delay.count() == 0)
            release_command();
        output_->start();
    }

    /// Waits until `until`, or until the output has work. Returns whether the recording goes on.
    bool wait(const Pipeline& pipeline, Clock::time_point until)
    {
        const std::array ends{watchdog_.fd(), pipeline.failure_fd(), command_exit_.get()};
        std::vector<pollfd> sources;
        for (const int fd : ends)
            sources.push_back({fd, POLLIN, 0});
        for (const UniqueFd& exit : process_exits_)
            sources.push_back({exit.get(), POLLIN, 0});
        for (const int fd : output_->sources())
            sources.push_back({fd, POLLIN, 0});
        const auto time = std::max(std::min(until, deadline_) - Clock::now(), Clock::duration());
        ::poll(sources.data(), sources.size(),
               static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(time).count()));

        const auto is_ready = [&](int fd) {
            return std::ranges::find(sources, fd, &pollfd::fd)->revents != 0;
        };
        const auto exits = std::erase_if(
            process_exits_, [&](const UniqueFd& exit) { return is_ready(exit.get()); });
        return std::ranges::none_of(ends, is_ready) && (exits == 0 || !process_exits_.empty()) &&
               !threads_are_gone(plan_.targets) && Clock::now() < deadline_;
    }

    void wait_for_end(Pipeline& pipeline)
    {
        auto flush_at = Clock::now() + flush_interval;
        for (auto until = Clock::now(); wait(pipeline, until);) {
            const std::optional<Progress> now = progress();
            if (Clock::now() >= flush_at) {
                pipeline.flush(now);
                flush_at = Clock::now() + flush_interval;
            }
            until = flush_at;
            if (!now)
                continue;
            const TimeRange pause{now->end, output_->attend(pipeline, *now)};
            if (std::cmp_less(pause.length(), std::chrono::nanoseconds(flush_interval).count()))
                until = std::min(until, Clock::now() + std::chrono::nanoseconds(pause.length()));
        }
    }

    std::optional<Progress> progress()
    {
        try {
            return progress_of(control_.status());
        } catch (const ModuleError& error) {
            // The counters can wait until the kernel has memory again.
            if (error.number() != ENOMEM)
                throw;
            return std::nullopt;
        }
    }

    void end_command(const Pipeline& pipeline)
    {
        const bool signal = watchdog_.signals() != 0;
        // That the disk is full is no reason to end the user's program.
        if (child_ == nullptr || (!signal && is_readable(pipeline.failure_fd())))
            return;
        if (!signal && is_readable(command_exit_.get()))
            return;
        was_stopped_ = true;
        if (!watchdog_.from_terminal())
            child_->signal(SIGTERM);
    }

    bool close(const std::optional<std::string>& failure)
    {
        const Sink& sink = output_->sink();
        std::string news;
        try {
            if (failure)
                throw Error("{}", *failure);
            news = output_->finish();
            destination_.close();
            watchdog_.set_status(0);
        } catch (const Error& error) {
            say(fmt::format("cctrace: {}\ncctrace: {} has what came before that ({})\n",
                            error.what(), output_->label(), format_size(sink.summary().file_size)));
            return false;
        }
        tell(news + summary_text(sink.summary()));
        return true;
    }

    const RecordPlan& plan_;
    Child* child_;
    // These two fork, which must come before any thread and before the device is open.
    Destination destination_{plan_.output, SudoUser::find(),
                             plan_.segments ? plan_.segments->files : std::nullopt};
    Spawner spawner_{"cctrace-reader", std::bind_front(serve_jobs, plan_.cache)};
    Watchdog watchdog_{plan_.source_lines};
    EventCatalogue catalogue_; ///< its probes can go only after the device
    Device device_;
    Control control_{device_.fd(), plan_.config};
    TableServer tables_{device_, spawner_};
    Namer namer_{device_, spawner_, tables_, plan_.source_lines};
    std::unique_ptr<Output> output_;

    EventMap events_;
    std::vector<std::string> event_names_;
    UniqueFd command_exit_;
    std::vector<UniqueFd> process_exits_;
    Clock::time_point deadline_ = Clock::time_point::max();
    bool was_stopped_ = false;
};

/// Returns false for a command that was asked to end and cannot, as on a stalled file system.
bool await_exit(const Child& child, bool was_stopped)
{
    constexpr int step_ms = 100;
    constexpr int steps_to_be_stuck = 5;
    constexpr int steps_of_silence = 20;

    const UniqueFd exit = watch_process(child.pid());
    pollfd source{exit.get(), POLLIN, 0};
    for (int step = 1, stuck = 0; ::poll(&source, 1, step_ms) <= 0; ++step) {
        const std::string status =
            read_file(fmt::format("/proc/{}/status", child.pid())).value_or("");
        stuck = was_stopped && status.find("\nState:\tD") != status.npos ? stuck + 1 : 0;
        if (stuck == steps_to_be_stuck) {
            warn(fmt::format("leaving process {}, which is stuck in the kernel", child.pid()));
            return false;
        }
        if (step == steps_of_silence)
            say(fmt::format("cctrace: waiting for {} to exit\n", escape(child.program())));
    }
    return true;
}

/// The status as a shell gives it; but a command that ends as it was asked to has not failed.
int exit_status(int wait_status, bool was_stopped)
{
    if (!WIFSIGNALED(wait_status))
        return WEXITSTATUS(wait_status);
    const int signal = WTERMSIG(wait_status);
    return was_stopped && (signal == SIGINT || signal == SIGTERM) ? 0 : 128 + signal;
}

} // namespace

int record(const RecordPlan& plan)
{
    std::optional<Child> child;
    if (!plan.command.empty())
        child.emplace(plan.command, plan.as_root ? std::nullopt : SudoUser::find(),
                      OutputPath::is_standard_output(plan.output));

    // The command inherits none of this.
    raise_descriptor_limit();
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
    if (plan.segments)
        mask_signals(SIG_BLOCK, plan.segments->signals);

    std::optional<Recorder> recorder(std::in_place, plan, child ? &*child : nullptr);
    const bool whole = recorder->run();
    const bool was_stopped = recorder->was_stopped();
    // The session goes first, and signals work again: the command may take its time.
    recorder.reset();

    const int status =
        child && await_exit(*child, was_stopped) ? exit_status(child->wait(), was_stopped) : 0;
    return status == 0 && !whole ? 1 : status;
}

} // namespace cctrace
