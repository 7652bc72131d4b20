// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/error.hpp"
#include "base/unique_fd.hpp"
#include "record/sudo_user.hpp"
#include "record/watchdog.hpp"

#include <optional>
#include <string>
#include <vector>

namespace cctrace {

/// A command cannot be run.
class CommandError : public Error {
public:
    CommandError(const std::string& command, int number);

    /// What a shell would exit with: 127 if it was not found, else 126.
    [[nodiscard]] int status() const { return number_ == ENOENT ? 127 : 126; }

private:
    int number_;
};

/// The process of a command, held just before its exec until the session is ready for it.
/// If it is never released, even because this process is killed, it exits without running.
class Child {
public:
    /// Make it before any thread, and before changing what a child inherits. Throws CommandError.
    Child(const std::vector<std::string>& command, const std::optional<SudoUser>& user,
          bool stdout_to_stderr);
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;
    ~Child();

    [[nodiscard]] pid_t pid() const { return pid_; }
    /// The file that it will run.
    [[nodiscard]] const std::string& program() const { return program_; }

    /// Returns once the exec has succeeded, or a signal has ended the wait. Throws CommandError.
    void release(const Watchdog& watchdog);

    void signal(int number) const;

    /// Waits for its end, and returns the status as waitpid() gives it.
    int wait();

private:
    /// Throws what the child reports, if it is a failure.
    void expect_success();

    std::string program_;
    pid_t pid_ = -1;
    UniqueFd socket_; ///< open until it is released
    std::optional<int> status_;
};

} // namespace cctrace
