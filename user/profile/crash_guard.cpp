// SPDX-License-Identifier: GPL-2.0-only
#include "profile/crash_guard.hpp"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csetjmp>
#include <csignal>
#include <mutex>
#include <new>

namespace cctrace {
namespace {

thread_local sigjmp_buf* way_out = nullptr;

void on_fault(int signal)
{
    if (way_out != nullptr)
        siglongjmp(*way_out, 1);
    std::signal(signal, SIG_DFL);
    std::raise(signal);
}

void catch_faults()
{
    // With SA_NODEFER there is no mask to restore, which would cost a system call on every entry.
    struct sigaction action{};
    action.sa_handler = on_fault;
    action.sa_flags = SA_NODEFER;
    for (const int signal : {SIGFPE, SIGSEGV, SIGBUS})
        ::sigaction(signal, &action, nullptr);
}

} // namespace

bool survives_in_child(const std::function<void()>& trial)
{
    const pid_t child = ::fork();
    if (child == 0) {
        const itimerval second{.it_interval = {}, .it_value = {.tv_sec = 1, .tv_usec = 0}};
        ::setitimer(ITIMER_VIRTUAL, &second, nullptr);
        ::prctl(PR_SET_DUMPABLE, 0);
        ::close(STDERR_FILENO);
        [&]() noexcept { trial(); }();
        ::_exit(0);
    }
    // Without a verdict, the input gets the benefit of the doubt.
    int status = 0;
    while (child > 0 && ::waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    return status == 0;
}

bool survives_faults(const std::function<void()>& work)
{
    static std::once_flag once;
    std::call_once(once, catch_faults);

    sigjmp_buf here;
    if (sigsetjmp(here, 0) != 0) {
        way_out = nullptr;
        return false;
    }
    way_out = &here;
    work();
    way_out = nullptr;
    return true;
}

std::span<std::byte> fenced_buffer(std::size_t size)
{
    const std::size_t page = ::sysconf(_SC_PAGESIZE);
    void* const start = ::mmap(nullptr, size + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED || ::mprotect(start, size, PROT_READ | PROT_WRITE) != 0)
        throw std::bad_alloc();
    return {static_cast<std::byte*>(start), size};
}

} // namespace cctrace
