// SPDX-License-Identifier: GPL-2.0-only
#include "record/child.hpp"

#include "base/text.hpp"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <array>
#include <climits>
#include <csignal>

namespace cctrace {
namespace {

constexpr int silence_ms = 2000;

/// What the child tells its parent: first the program that it found, then only a failed exec.
struct Report {
    int error = 0;
    std::array<char, PATH_MAX> program{};
};

int check_runnable(const std::string& path)
{
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0 || ::access(path.c_str(), X_OK) != 0)
        return errno;
    return S_ISDIR(status.st_mode) ? EISDIR : 0;
}

/// Searches as a shell does. Returns 0, or why the command cannot be run.
int find_program(const std::string& name, std::string& path)
{
    if (name.find('/') != name.npos || name.empty())
        return check_runnable(path = name);
    int reason = ENOENT;
    for (const std::string& folder : split(environment("PATH", "/bin:/usr/bin"), ":")) {
        path = (folder.empty() ? "." : folder) + '/' + name;
        const int error = check_runnable(path);
        if (error == 0)
            return 0;
        if (error == EACCES && ::access(path.c_str(), F_OK) == 0)
            reason = error;
    }
    return reason;
}

[[noreturn]] void run_child(std::vector<std::string> command, const std::optional<SudoUser>& user,
                            int socket)
{
    Report report;
    std::string program;
    report.error = user && !user->become() ? errno : find_program(command.front(), program);
    program.copy(report.program.data(), report.program.size() - 1);
    ::send(socket, &report, sizeof report, MSG_NOSIGNAL);

    std::vector<char*> words;
    for (std::string& word : command)
        words.push_back(word.data());
    words.push_back(nullptr);
    if (char go = 0; ::recv(socket, &go, 1, 0) == 1) {
        // Unlike execv(), this gives a script without "#!" to the shell.
        ::execvp(program.c_str(), words.data());
        report.error = errno;
        ::send(socket, &report, sizeof report, MSG_NOSIGNAL);
    }
    ::_exit(127);
}

std::string_view advice_for(int error)
{
    if (error == EACCES && SudoUser::find())
        return "check its mode, or give --as-root if only root may run it";
    return error == ENOENT ? "check its name and PATH, and a script's first line"
                           : "check that it is a program, and its mode";
}

} // namespace

CommandError::CommandError(const std::string& command, int number)
    : Error("cannot run '{}': {}; {}", escape(command), error_text(number), advice_for(number)),
      number_(number)
{
}

Child::Child(const std::vector<std::string>& command, const std::optional<SudoUser>& user,
             bool stdout_to_stderr)
{
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
        throw Error("cannot make a socket: {}", error_text());
    socket_ = UniqueFd(ends[0]);
    UniqueFd childs_end(ends[1]);

    // If SIGCHLD were ignored, the status would be thrown away.
    const auto inherited = std::signal(SIGCHLD, SIG_DFL);
    pid_ = ::fork();
    if (pid_ < 0)
        throw Error("cannot start a process: {}", error_text());
    if (pid_ == 0) {
        std::signal(SIGCHLD, inherited);
        socket_.reset();
        if (stdout_to_stderr)
            ::dup2(STDERR_FILENO, STDOUT_FILENO);
        run_child(command, user, childs_end.get());
    }
    childs_end.reset();
    program_ = command.front();
    // No signal is caught yet, so any of them ends this wait.
    if (pollfd report{socket_.get(), POLLIN, 0}; ::poll(&report, 1, silence_ms) == 0)
        say(fmt::format("cctrace: waiting for {} to be found\n", escape(program_)));
    expect_success();
}

Child::~Child()
{
    if (socket_) {
        socket_.reset();
        signal(SIGKILL);
        wait();
    }
}

void Child::release(const Watchdog& watchdog)
{
    ::send(socket_.get(), "", 1, MSG_NOSIGNAL);
    if (watchdog.wait(socket_.get(), Watchdog::at_once,
                      [&] { return escape(program_) + " to start"; }))
        expect_success();
    socket_.reset();
}

void Child::expect_success()
{
    Report report;
    // An exec closes the other end.
    if (::recv(socket_.get(), &report, sizeof report, 0) != sizeof report)
        return;
    if (report.error != 0) {
        socket_.reset();
        wait();
        throw CommandError(program_, report.error);
    }
    program_ = report.program.data();
}

void Child::signal(int number) const
{
    if (!status_)
        ::kill(pid_, number);
}

int Child::wait()
{
    if (!status_)
        ::waitpid(pid_, &status_.emplace(), 0);
    return *status_;
}

} // namespace cctrace
