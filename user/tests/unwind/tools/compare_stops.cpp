// SPDX-License-Identifier: GPL-2.0-only
// Usage: compare-stops PID
//
// Stops the running threads of a process again and again, until it ends or has had 100 stops. For
// each stop it prints how our walker's chain compares with that of libdwfl:
//
//   same      all of our frames are libdwfl's
//   unjudged  they part at code without DWARF rules, where libdwfl trusts the frame pointer
//   differs   they part elsewhere; the place follows
#include "../tracee.hpp"

#include <fmt/core.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <thread>

namespace fs = std::filesystem;
using namespace cctrace::test;

namespace {

constexpr int max_stops = 100;

bool is_running(const fs::path& task)
{
    std::string stat;
    std::getline(std::ifstream(task / "stat"), stat);
    return stat.find(") R ") != std::string::npos;
}

std::string compare(Tracee& tracee, pid_t thread)
{
    tracee.read_mappings();
    const Walk ours = tracee.walk(registers_of(thread), true);
    const Addresses theirs = tracee.walk_with_libdwfl(thread);
    const auto agreed = std::ranges::mismatch(ours.addresses, theirs).in1 - ours.addresses.begin();
    if (agreed == std::ssize(ours.addresses))
        return "same";
    if (agreed == 0)
        return "unjudged";
    const std::string place = tracee.describe(ours.sites[agreed - 1]);
    return place.ends_with("_frame)") ? "differs " + place : "unjudged";
}

/// Returns whether the thread could be stopped.
bool stop_and_compare(Tracee& tracee, pid_t thread)
{
    int status = 0;
    if (::ptrace(PTRACE_SEIZE, thread, nullptr, nullptr) != 0)
        return false;
    ::ptrace(PTRACE_INTERRUPT, thread, nullptr, nullptr);
    if (::waitpid(thread, &status, __WALL) != thread || !WIFSTOPPED(status))
        return false;
    fmt::print("{}\n", compare(tracee, thread));
    const long signal = status >> 16 == 0 ? WSTOPSIG(status) : 0;
    // A thread that was killed meanwhile stays until its tracer has waited for it.
    if (::ptrace(PTRACE_DETACH, thread, nullptr, signal) != 0)
        ::waitpid(thread, nullptr, __WALL);
    return true;
}

} // namespace

int main(int argc, char** argv)
try {
    if (argc != 2)
        throw std::invalid_argument("give one process id");
    Tracee tracee(std::stoi(argv[1]));
    const fs::path tasks = fs::path("/proc") / argv[1] / "task";
    for (int stops = 0; stops < max_stops && fs::exists(tasks);) {
        std::this_thread::sleep_for(std::chrono::microseconds(700));
        for (const auto& task : fs::directory_iterator(tasks))
            stops +=
                is_running(task) && stop_and_compare(tracee, std::stoi(task.path().filename()));
    }
    return 0;
} catch (const std::exception& error) {
    fmt::print(stderr, "compare-stops: {}\n", error.what());
    return 1;
}
