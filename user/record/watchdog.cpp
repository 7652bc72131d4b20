// SPDX-License-Identifier: GPL-2.0-only
#include "record/watchdog.hpp"

#include "base/file.hpp"

#include <sys/signalfd.h>

#include <array>

namespace cctrace {

using namespace std::chrono_literals;

void say(std::string_view text)
{
    write_all(STDERR_FILENO, std::as_bytes(std::span(text)));
}

sigset_t mask_signals(int how, const std::vector<int>& signals)
{
    sigset_t set;
    ::sigemptyset(&set);
    for (const int signal : signals)
        ::sigaddset(&set, signal);
    ::pthread_sigmask(how, &set, nullptr);
    return set;
}

Watchdog::Watchdog(bool unhurried) : slack_(unhurried ? 3 : 1)
{
    sigset_t signals;
    ::sigemptyset(&signals);
    ::sigaddset(&signals, SIGINT);
    ::sigaddset(&signals, SIGTERM);
    // A blocked signal arrives even if it is ignored, which would undo nohup.
    struct sigaction hangup{};
    if (::sigaction(SIGHUP, nullptr, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        ::sigaddset(&signals, SIGHUP);

    signals_ = UniqueFd(::signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
    if (!signals_)
        throw Error("cannot make a signalfd: {}", error_text());
    ::pthread_sigmask(SIG_BLOCK, &signals, &old_mask_);
    thread_ = std::thread([this] { watch(); });
}

Watchdog::~Watchdog()
{
    stop_.ring();
    thread_.join();
    ::pthread_sigmask(SIG_SETMASK, &old_mask_, nullptr);
}

bool Watchdog::has_passed(Time part) const
{
    return count_ > suspended_at_ && Clock::now() >= origin_.load() + part * slack_.load();
}

void Watchdog::watch()
{
    ::pthread_setname_np(::pthread_self(), "cctrace-signals");
    std::array<pollfd, 2> sources{{{stop_.fd(), POLLIN, 0}, {signals_.get(), POLLIN, 0}}};
    while (sources[0].revents == 0) {
        ::poll(sources.data(), sources.size(), count_ == 0 ? -1 : 50);
        for (signalfd_siginfo info{}; ::read(signals_.get(), &info, sizeof info) == sizeof info;) {
            if (count_ == 0) {
                from_terminal_ = info.ssi_signo == SIGINT && info.ssi_code == SI_KERNEL;
                origin_ = Clock::now();
            } else if (count_ == std::max(1U, suspended_at_.load())) {
                const bool was_early = slack_.exchange(1) == 1 && suspended_at_ == 0;
                origin_ =
                    std::min(was_early ? origin_.load() : Clock::now(), Clock::now() - for_walks);
            }
            ++count_;
            signalled_.ring();
        }
        if (!has_passed(for_exit))
            continue;
        // It may be stderr that nobody reads.
        if (pollfd error{STDERR_FILENO, POLLOUT, 0}; status_ != 0 && ::poll(&error, 1, 0) > 0)
            say("cctrace: gave up waiting; the end of the recording may be missing\n");
        ::_exit(status_);
    }
}

void Watchdog::say_once(const std::string& text) const
{
    bool is_new = false;
    last_said_.post([&](std::string& last) { is_new = std::exchange(last, text) != text; });
    if (is_new)
        say(text);
}

bool Watchdog::wait(int fd, Time part, const std::function<std::string()>& what) const
{
    // However late it is, what is not stuck gets a moment.
    constexpr auto least_wait = 300ms;
    constexpr auto silence = 2s;

    const auto began = Clock::now();
    bool has_said = false;
    for (pollfd source{fd, POLLIN, 0}; ::poll(&source, 1, 50) <= 0;) {
        const auto waited = Clock::now() - began;
        if (has_passed(part) && waited >= least_wait)
            return false;
        if (waited >= silence && !std::exchange(has_said, true))
            say_once(fmt::format("cctrace: waiting for {}\n", what()));
    }
    return true;
}

} // namespace cctrace
