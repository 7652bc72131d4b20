// SPDX-License-Identifier: GPL-2.0-only
#include "record/stop_signals.hpp"

#include "base/error.hpp"

#include <sys/signalfd.h>

namespace cctrace {

StopSignals::StopSignals()
{
    sigset_t signals;
    ::sigemptyset(&signals);
    ::sigaddset(&signals, SIGINT);
    ::sigaddset(&signals, SIGTERM);
    // A blocked signal arrives even if it is ignored, which would undo nohup.
    struct sigaction hangup{};
    if (::sigaction(SIGHUP, nullptr, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        ::sigaddset(&signals, SIGHUP);

    fd_ = UniqueFd(::signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
    if (!fd_)
        throw Error("cannot make a signalfd: {}", error_text());
    ::pthread_sigmask(SIG_BLOCK, &signals, &old_mask_);
}

StopSignals::~StopSignals()
{
    take();
    ::pthread_sigmask(SIG_SETMASK, &old_mask_, nullptr);
}

std::optional<StopSignals::Signal> StopSignals::take()
{
    std::optional<Signal> first;
    for (signalfd_siginfo info{}; ::read(fd(), &info, sizeof info) == sizeof info;) {
        if (!first)
            first = Signal{info.ssi_signo == SIGINT && info.ssi_code == SI_KERNEL};
    }
    return first;
}

} // namespace cctrace
