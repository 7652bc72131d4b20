// SPDX-License-Identifier: GPL-2.0-only
#include "base/file.hpp"
#include "base/text.hpp"
#include "cli/options.hpp"
#include "session/control.hpp"

namespace cctrace {
namespace {

constexpr Help help{
    "status",
    "List the module's open sessions and their counters. It needs root.",
    "  sudo cctrace status\n"
    "  sudo watch cctrace status\n",
};

/// Each with the option of `record` that sets it.
constexpr std::array<std::pair<std::uint32_t, std::string_view>, 5> flag_options{{
    {CCTRACE_F_OFF_CPU, "--off-cpu"},
    {CCTRACE_F_WAKERS, "--wakers"},
    {CCTRACE_F_FRAME_POINTERS, "--unwind fp"},
    {CCTRACE_F_NO_WAIT, "--no-wait"},
    {CCTRACE_F_CHECK, "--check-unwinder"},
}};

std::string owner_of(const SessionStatus& session)
{
    if (session.owner_pid == 0)
        return "a process in another pid namespace";
    const auto comm = read_file(fmt::format("/proc/{}/comm", session.owner_pid));
    return fmt::format("process {} ({})", session.owner_pid,
                       comm ? escape(comm->substr(0, comm->size() - 1)) : "exited");
}

std::string phase_of(const SessionStatus& session)
{
    if (session.start_ns == 0)
        return "not started";
    if (session.stop_ns != 0)
        return "stopped after " + format_duration(session.stop_ns - session.start_ns);
    if (session.now_ns == 0)
        return "recording";
    return "recording for " + format_duration(session.now_ns - session.start_ns);
}

void print(const SessionStatus& session)
{
    fmt::print("\nSession {} of {}: {}, {}", session.id, owner_of(session), phase_of(session),
               format_count(session.events, "event"));
    for (const auto& [flag, option] : flag_options) {
        if ((session.flags & flag) != 0)
            fmt::print(", {}", option);
    }
    fmt::print("\n");
    for (std::size_t counter = 0; counter < counter_names.size(); ++counter)
        fmt::print("  {:<18}{:>14}\n", counter_names[counter], session.counters[counter]);
    constexpr std::array held{"held_files", "held_maps", "held_tables", "held_stacks"};
    for (std::size_t kind = 0; kind < held.size(); ++kind)
        fmt::print("  {:<18}{:>14}\n", held.at(kind), session.held.at(kind));
}

int run(const Arguments& arguments)
{
    if (!Options(help).parse(arguments))
        return 0;
    const ModuleInfo module = query_module();
    const std::vector<SessionStatus> sessions = list_sessions();
    fmt::print("Module {} (ABI {}, {} unwinder): {}\n", module.version, module.abi_version,
               module.unwinder, format_count(sessions.size(), "session"));
    for (const SessionStatus& session : sessions)
        print(session);
    return 0;
}

const Command command("status", "list the recordings in progress, and their counters", run);

} // namespace
} // namespace cctrace
