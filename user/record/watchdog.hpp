// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/doorbell.hpp"
#include "base/mailbox.hpp"

#include <atomic>
#include <chrono>
#include <csignal>
#include <functional>
#include <thread>

namespace cctrace {

/// Takes SIGINT, SIGTERM and SIGHUP while it lives, and sees to it that they end every wait. If the
/// process is stuck where no wait was expected, it makes it exit. Make it before any other thread.
class Watchdog {
public:
    using Clock = std::chrono::steady_clock;
    using Time = std::chrono::milliseconds;

    // How long after a signal each part of the ending may go on. A second signal ends the first
    // part at once, and moves the others up with it.
    static constexpr Time at_once{0};
    static constexpr Time for_walks{2500};
    static constexpr Time for_names{3900};
    static constexpr Time for_output{4300};
    static constexpr Time for_exit{4800};

    /// With `unhurried`, one signal gives each part three times as long.
    explicit Watchdog(bool unhurried);
    Watchdog(const Watchdog&) = delete;
    Watchdog& operator=(const Watchdog&) = delete;
    ~Watchdog();

    /// Readable from the first signal on.
    [[nodiscard]] int fd() const { return signalled_.fd(); }
    [[nodiscard]] unsigned signals() const { return count_; }
    /// Whether the terminal sent the first, and so sent it to a command as well.
    [[nodiscard]] bool from_terminal() const { return from_terminal_; }
    [[nodiscard]] bool has_passed(Time part) const;

    /// Until the next signal, no time runs out: the user has asked for what takes long.
    void suspend() { suspended_at_ = count_.load(); }
    /// The status to exit with, if it comes to that.
    void set_status(int status) { status_ = status; }

    /// Waits until `fd` is readable, and returns false if it gives up first. After two seconds it
    /// says that it is waiting for `what()`. Any thread may call it.
    bool wait(int fd, Time part, const std::function<std::string()>& what) const;

private:
    void watch();
    void say_once(const std::string& text) const;

    sigset_t old_mask_{};
    UniqueFd signals_;
    Doorbell signalled_;
    Doorbell stop_;
    std::atomic<unsigned> count_ = 0;
    std::atomic<unsigned> suspended_at_ = 0;
    std::atomic<bool> from_terminal_ = false;
    std::atomic<Clock::time_point> origin_{};
    std::atomic<int> slack_;
    std::atomic<int> status_ = 1;
    mutable Mailbox<std::string> last_said_;
    std::thread thread_;
};

/// pthread_sigmask() for this thread, and those that it makes later. Returns the signals as a set.
sigset_t mask_signals(int how, const std::vector<int>& signals);

/// Writes to stderr. It neither throws nor takes a lock.
void say(std::string_view text);

} // namespace cctrace
