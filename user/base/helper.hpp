// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/channel.hpp"

#include <chrono>
#include <functional>
#include <mutex>

namespace cctrace {

/// A process that does what could block for ever, so that this one can give up on it. No signal
/// ends a thread that waits for a FUSE daemon, and its process could then never exit.
class Helper {
public:
    using Main = std::function<void(Channel&)>;

    /// Forks, so the caller must be the only thread. The child ignores the signals that stop a
    /// recording, and unless it `inherits`, has no descriptor but its channel. Throws Error.
    static Helper start(const char* name, const Main& main, bool inherits = false);

    Helper(Helper&&) = default;
    Helper& operator=(Helper&&) = delete;
    /// Kills it, and does not wait.
    ~Helper();

    [[nodiscard]] pid_t pid() const { return pid_; }
    Channel& channel() { return channel_; }

    void kill();
    [[nodiscard]] bool has_ended() const { return is_readable(pidfd_.get()); }
    /// It stands still while the process waits.
    [[nodiscard]] std::chrono::nanoseconds cpu_time() const;

private:
    friend class Spawner;
    Helper(Channel channel, pid_t pid, UniqueFd pidfd);

    Channel channel_;
    pid_t pid_;
    UniqueFd pidfd_;
};

/// Starts helpers for a process that has threads by then. Make it before them. Any thread may use
/// it.
class Spawner {
public:
    Spawner(const char* name, Helper::Main main);

    /// That of their parent.
    [[nodiscard]] pid_t pid() const { return parent_.pid(); }
    /// Nothing if no process can be made now.
    std::optional<Helper> spawn();

private:
    std::mutex mutex_;
    Helper parent_;
};

} // namespace cctrace
