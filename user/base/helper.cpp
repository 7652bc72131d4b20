// SPDX-License-Identifier: GPL-2.0-only
#include "base/helper.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

#include <sys/prctl.h>
#include <sys/syscall.h>

#include <csignal>
#include <ctime>

namespace cctrace {
namespace {

/// One that outlives its parent must not keep a pipe open, a mount busy or a session alive.
void let_go_of_all_but(int kept)
{
    const int null = ::open("/dev/null", O_RDWR);
    for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        if (standard != kept)
            ::dup2(null, standard);
    }
    ::close_range(STDERR_FILENO + 1, kept - 1, 0);
    ::close_range(std::max(kept, STDERR_FILENO) + 1, ~0U, 0);
}

[[noreturn]] void run(const char* name, const Helper::Main& main, Channel& channel, bool inherits)
{
    ::prctl(PR_SET_NAME, name);
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGXFSZ})
        std::signal(signal, SIG_IGN);
    if (!inherits)
        let_go_of_all_but(channel.fd());
    try {
        main(channel);
    } catch (const std::exception&) {
        ::_exit(1);
    }
    ::_exit(0);
}

} // namespace

Helper::Helper(Channel channel, pid_t pid, UniqueFd pidfd)
    : channel_(std::move(channel)), pid_(pid), pidfd_(std::move(pidfd))
{
}

Helper Helper::start(const char* name, const Main& main, bool inherits)
{
    auto [ours, theirs] = Channel::make_pair();
    const pid_t pid = ::fork();
    if (pid < 0)
        throw Error("cannot start a process: {}", error_text());
    if (pid == 0) {
        ours = Channel({});
        run(name, main, theirs, inherits);
    }
    return {std::move(ours), pid, UniqueFd(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0)))};
}

Helper::~Helper()
{
    if (pidfd_)
        kill();
}

void Helper::kill()
{
    ::syscall(SYS_pidfd_send_signal, pidfd_.get(), SIGKILL, nullptr, 0);
}

std::chrono::nanoseconds Helper::cpu_time() const
{
    clockid_t clock = 0;
    timespec time{};
    if (::clock_getcpuclockid(pid_, &clock) == 0)
        ::clock_gettime(clock, &time);
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

Spawner::Spawner(const char* name, Helper::Main main)
    : parent_(Helper::start("cctrace-spawn", [&](Channel& requests) {
          std::signal(SIGCHLD, SIG_IGN);
          if (::chdir("/") != 0)
              return;
          while (requests.receive()) {
              try {
                  Helper child = Helper::start(name, main);
                  const UniqueFd pidfd = std::move(child.pidfd_);
                  requests.send(std::to_string(child.pid()), {child.channel().fd(), pidfd.get()});
              } catch (const Error&) {
                  requests.send({});
              }
          }
      }))
{
}

std::optional<Helper> Spawner::spawn()
{
    const std::scoped_lock lock(mutex_);
    parent_.channel().send({});
    auto answer = parent_.channel().receive();
    if (!answer || answer->fds.size() != 2)
        return std::nullopt;
    return Helper(Channel(std::move(answer->fds[0])),
                  parse_number<pid_t>(answer->bytes).value_or(0), std::move(answer->fds[1]));
}

} // namespace cctrace
