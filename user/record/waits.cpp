// SPDX-License-Identifier: GPL-2.0-only
#include "record/waits.hpp"

#include "base/text.hpp"
#include "terminal/progress_bar.hpp"

#include <future>

namespace cctrace {
namespace {

std::string reading_of(PoolThread& thread)
{
    const std::string path = thread.slowest_file();
    return path.empty() ? "the last names" : escape(path) + " to be read";
}

/// It ends at the second signal, or at the first if that did not end the recording.
bool find_lines(Watchdog& watchdog, Namer& namer)
{
    using Clock = Watchdog::Clock;
    constexpr std::chrono::seconds silence(2);

    const unsigned signals = watchdog.signals();
    if (signals > 1)
        return false;
    watchdog.suspend();
    namer.find_source_lines();
    const auto idle = namer.thread().when_idle();

    const SourcePass& pass = namer.source_pass();
    std::optional<ProgressBar> bar;
    std::size_t shown = 0;
    auto say_at = Clock::now() + silence;
    for (pollfd source{idle->fd(), POLLIN, 0}; ::poll(&source, 1, 50) <= 0;) {
        if (watchdog.signals() != signals)
            return false;
        const std::size_t done = pass.done();
        if (done != shown) {
            say_at = Clock::now() + silence;
        } else if (Clock::now() > say_at) {
            bar.reset();
            say(fmt::format("cctrace: waiting for {}; Ctrl-C skips the source lines\n",
                            reading_of(namer.thread())));
            say_at = Clock::time_point::max();
        }
        if (!bar && pass.total() != 0) {
            bar.emplace("Reading debug information", pass.total());
            shown = 0;
        }
        if (bar)
            bar->advance(done - std::exchange(shown, done));
    }
    return true;
}

} // namespace

void run_command(const Watchdog& watchdog, Watchdog::Time part, const Device& device,
                 const std::function<void()>& command)
{
    Doorbell done;
    std::packaged_task<void()> task(command);
    std::future<void> result = task.get_future();
    const std::jthread thread([&] {
        task();
        done.ring();
    });
    if (!watchdog.wait(done.fd(), part,
                       [] { return "the module to finish with the traced threads"; }))
        device.hurry();
    result.get();
}

bool await_idle(const Watchdog& watchdog, Watchdog::Time part, PoolThread& thread)
{
    return watchdog.wait(thread.when_idle()->fd(), part, [&] { return reading_of(thread); });
}

void finish_naming(Watchdog& watchdog, Pipeline& pipeline, Namer& namer, bool source_lines)
{
    pipeline.stop();
    pipeline.write_findings();
    // Cutting a chain makes a new stopping point, whose rule takes a second round.
    bool is_done = true;
    for (int round = 0; round < 2 && is_done; ++round) {
        is_done = await_idle(watchdog, Watchdog::for_names, namer.thread());
        pipeline.write_findings();
    }
    if (!is_done)
        warn("some names are left out, and their frames unchecked; 'cctrace symbolize' adds the "
             "names");
    if (!source_lines || pipeline.failure())
        return;
    if (!find_lines(watchdog, namer))
        warn("some source lines are left out; 'cctrace symbolize' adds them");
    pipeline.write_findings();
}

} // namespace cctrace
