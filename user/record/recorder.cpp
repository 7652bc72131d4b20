// SPDX-License-Identifier: GPL-2.0-only
#include "record/recorder.hpp"

#include "arch/architecture.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "events/catalogue.hpp"
#include "naming/source_pass.hpp"
#include "record/child.hpp"
#include "record/destination.hpp"
#include "record/pipeline.hpp"
#include "record/stop_signals.hpp"
#include "recording/writer.hpp"
#include "session/targets.hpp"
#include "views/summary_text.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include <ctime>

namespace cctrace {
namespace {

/// CLOCK_MONOTONIC, as in the module.
using Clock = std::chrono::steady_clock;

/// About this much of the end is missing after a crash.
constexpr std::chrono::seconds flush_interval(1);
/// 4 MiB of code. A run touches little of a larger program, so its pieces come on demand.
constexpr std::size_t most_preloaded_pieces = 64;

/// Unlike fmt::print(), this does not throw if stderr is closed.
void say(const std::string& text)
{
    std::fputs(text.c_str(), stderr);
}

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
    const Nanoseconds now = std::chrono::nanoseconds(Clock::now().time_since_epoch()).count();
    Progress progress{status.start_ns, status.stop_ns != 0 ? status.stop_ns : now, {}};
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
    /// Does all that can fail before the start. `child` is null without a command.
    Recorder(const RecordPlan& plan, Child* child)
        : plan_(plan), child_(child), control_(device_.fd(), plan.config),
          destination_(plan.output, SudoUser::find()),
          sink_(std::make_unique<Writer>(destination_.take_fd(), header_for(plan))),
          tables_(device_)
    {
        add_events();
        add_targets();
        preload_tables();
    }

    /// Returns false if the recording is cut short, which it has said.
    bool run()
    {
        Pipeline pipeline(device_, plan_.config.ring_bytes, std::move(tables_), std::move(sink_),
                          events_);
        start();
        wait_for_end(pipeline);
        control_.stop();
        end_command(pipeline);
        pipeline.flush(progress());
        return close(std::move(pipeline).finish());
    }

    /// Whether a signal or the clock ended the recording, and so the command.
    [[nodiscard]] bool was_stopped() const { return was_stopped_; }

private:
    void add_events()
    {
        std::vector<std::string> refused;
        bool interrupts = false;
        for (const EventSpec& event : catalogue_.resolve(plan_.events)) {
            const bool sampled = event.kind != EventSpec::Kind::tracepoint;
            try {
                const auto [id, refused_cpus] =
                    control_.add_event(event.type, event.config, sampled ? plan_.hz : 0);
                if (!refused_cpus.empty())
                    warn(fmt::format("leaving out CPUs {} for {}, which they do not have",
                                     refused_cpus, escape(event.name)));
                interrupts |= sampled;
                events_.samples.resize(std::max<std::size_t>(events_.samples.size(), id + 1));
                events_.samples[id] = sink_->add_event({event.name, event.kind, event.format});
                event_names_.push_back(event.name);
            } catch (const ModuleError& error) {
                refused.push_back(fmt::format("{}: {}", escape(event.name), error.what()));
                if (!event.from_glob)
                    throw Error("cannot record {}", refused.back());
            }
        }
        if (event_names_.empty())
            throw Error("cannot record {}", refused.at(0));
        if (!refused.empty())
            warn(fmt::format("leaving out {}, such as {}", format_count(refused.size(), "event"),
                             refused.front()));
        if (interrupts && !plan_.config.cpus)
            warn_of_isolated_cpus();
        if ((plan_.config.flags & CCTRACE_F_OFF_CPU) != 0)
            events_.waits =
                sink_->add_event({event_names_.emplace_back("off-cpu"), EventKind::off_cpu, {}});
    }

    void add_targets()
    {
        for (const std::uint32_t pid : plan_.pids)
            process_exits_.push_back(target_process(control_, pid));
        if (plan_.cgroup)
            target_cgroup(control_, *plan_.cgroup);
        if (plan_.all)
            control_.add_target(CCTRACE_ATTR_TARGET_ALL);
        if (command_is_target())
            control_.add_target(CCTRACE_ATTR_TARGET_EXEC, child_->pid());
        if (child_ != nullptr)
            command_exit_ = watch_process(child_->pid());
    }

    [[nodiscard]] bool command_is_target() const
    {
        return child_ != nullptr && !plan_.all && plan_.pids.empty() && !plan_.cgroup;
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
    }

    void start()
    {
        if (signals_.take())
            throw Error("interrupted before the recording began");
        control_.start();
        const std::chrono::nanoseconds started(control_.status().start_ns);
        if (plan_.duration)
            deadline_ = Clock::time_point(started + *plan_.duration);

        const std::string announcement = fmt::format(
            "Recording {} to {}{}\n",
            event_names_.size() <= 3 ? escape(fmt::format("{}", fmt::join(event_names_, ", ")))
                                     : format_count(event_names_.size(), "event"),
            destination_.label(), child_ != nullptr || plan_.duration ? "" : "; Ctrl-C stops it");
        if (child_ == nullptr) {
            destination_.commit();
            return say(announcement);
        }
        // Before the command's own output; but only its exec makes the recording worth keeping.
        say(announcement);
        child_->release();
        destination_.commit();
    }

    void wait_for_end(Pipeline& pipeline)
    {
        constexpr std::size_t first_process = 3;
        std::vector<pollfd> sources;
        for (const int fd : {signals_.fd(), pipeline.failure_fd(), command_exit_.get()})
            sources.push_back({fd, POLLIN, 0});
        for (const UniqueFd& exit : process_exits_)
            sources.push_back({exit.get(), POLLIN, 0});
        const auto is_ready = [](const pollfd& source) { return source.revents != 0; };

        for (auto now = Clock::now(); now < deadline_; now = Clock::now()) {
            const auto wait = std::min<Clock::duration>(flush_interval, deadline_ - now);
            const auto timeout = std::chrono::ceil<std::chrono::milliseconds>(wait).count();
            ::poll(sources.data(), sources.size(), static_cast<int>(timeout));
            if (std::any_of(sources.begin(), sources.begin() + first_process, is_ready))
                return;
            if (std::erase_if(sources, is_ready) != 0 && sources.size() == first_process)
                return;
            if (Clock::now() < deadline_)
                pipeline.flush(progress());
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
        const auto signal = signals_.take();
        // That the disk is full is no reason to end the user's program.
        if (child_ == nullptr || (!signal && is_readable(pipeline.failure_fd())))
            return;
        if (!signal && is_readable(command_exit_.get()))
            return;
        was_stopped_ = true;
        if (!signal || !signal->from_terminal)
            child_->signal(SIGTERM);
    }

    Findings find_lines(const SeenCode& code)
    {
        signals_.take();
        try {
            return find_source_lines(device_, code, signals_.fd());
        } catch (const Error& error) {
            warn(fmt::format("{}; 'cctrace symbolize' adds the source lines", error.what()));
            return {};
        }
    }

    bool close(Pipeline::Result result)
    {
        Sink& sink = *result.sink;
        try {
            if (result.failure)
                throw Error("{}", *result.failure);
            if (plan_.source_lines)
                find_lines(result.code).write_to(sink);
            sink.finish();
        } catch (const Error& error) {
            say(fmt::format("cctrace: {}\ncctrace: {} has what came before that ({})\n",
                            error.what(), destination_.label(),
                            format_size(sink.summary().file_size)));
            return false;
        }
        say(fmt::format("Wrote {}\n{}", destination_.label(), summary_text(sink.summary())));
        return true;
    }

    const RecordPlan& plan_;
    Child* child_;
    StopSignals signals_;
    EventCatalogue catalogue_; ///< its probes can go only after the device
    Device device_;
    Control control_;
    Destination destination_;
    // These two until the pipeline takes them.
    std::unique_ptr<Sink> sink_;
    TableServer tables_;

    EventMap events_;
    std::vector<std::string> event_names_;
    UniqueFd command_exit_;
    std::vector<UniqueFd> process_exits_;
    Clock::time_point deadline_ = Clock::time_point::max();
    bool was_stopped_ = false;
};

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
                      Destination::is_standard_output(plan.output));

    // The command inherits none of this.
    raise_descriptor_limit();
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);

    std::optional<Recorder> recorder(std::in_place, plan, child ? &*child : nullptr);
    const bool whole = recorder->run();
    const bool was_stopped = recorder->was_stopped();
    // The session goes first, and signals work again: the command may take its time.
    recorder.reset();

    const int status = child ? exit_status(child->wait(), was_stopped) : 0;
    return status == 0 && !whole ? 1 : status;
}

} // namespace cctrace
