// SPDX-License-Identifier: GPL-2.0-only
#include "session/targets.hpp"

#include "base/file.hpp"
#include "base/text.hpp"

#include <algorithm>
#include <filesystem>
#include <linux/magic.h>
#include <pwd.h>
#include <set>
#include <sys/syscall.h>
#include <sys/vfs.h>

namespace cctrace {
namespace {

/// A value in /proc/ID/status; empty if there is no such thread.
std::string status_of(std::uint32_t thread, std::string_view key)
{
    const std::string status = read_file(fmt::format("/proc/{}/status", thread)).value_or("");
    for (const std::string_view line : lines_of(status)) {
        if (line.starts_with(key))
            return std::string(trim(line.substr(key.size())));
    }
    return {};
}

std::string process_of(std::uint32_t thread)
{
    return status_of(thread, "Tgid:");
}

bool is_cgroup2(const UniqueFd& folder)
{
    struct statfs status{};
    return ::fstatfs(folder.get(), &status) == 0 && status.f_type == CGROUP2_SUPER_MAGIC;
}

/// It is given as a folder, or as /proc/PID/cgroup spells it.
void target_cgroup(Control& control, const std::string& path)
{
    // An unset variable in a script must not come to mean the root cgroup.
    if (path.empty())
        throw Error("the cgroup's path is empty; give a folder under /sys/fs/cgroup");
    for (const char* root : {"", "/sys/fs/cgroup/", "/sys/fs/cgroup/unified/"}) {
        const UniqueFd folder(::open((root + path).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
        if (folder && is_cgroup2(folder))
            return control.add_target(CCTRACE_ATTR_TARGET_CGROUP, folder.get());
    }
    throw Error("'{}' is not a cgroup of version 2; give a folder under /sys/fs/cgroup, or a path "
                "from /proc/PID/cgroup",
                escape(path));
}

UniqueFd target_thread(Control& control, std::uint32_t tid)
{
    const auto process = parse_number<std::uint32_t>(process_of(tid));
    if (!process)
        throw Error("there is no thread {}; check the id with ps -T", tid);
    control.add_target(CCTRACE_ATTR_TARGET_TID, tid);
    return watch_process(*process);
}

/// A process that is a target passes that on to its new children, so a few rounds find the rest.
void target_descendants(Control& control, std::set<std::uint32_t> family)
{
    constexpr int most_rounds = 100;

    const auto ours = static_cast<std::uint32_t>(::getpid());
    std::size_t known = 0;
    for (int round = 0; round < most_rounds && std::exchange(known, family.size()) != family.size();
         ++round) {
        for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
            const auto pid = parse_number<std::uint32_t>(entry.path().filename().native());
            if (!pid || pid == ours || family.contains(*pid) ||
                !family.contains(parse_number<std::uint32_t>(status_of(*pid, "PPid:")).value_or(0)))
                continue;
            family.insert(*pid);
            try {
                control.add_target(CCTRACE_ATTR_TARGET_PID, *pid);
            } catch (const ModuleError& error) {
                if (error.number() != ESRCH)
                    throw;
            }
        }
    }
}

} // namespace

std::vector<std::uint32_t> parse_pids(const std::vector<std::string>& lists)
{
    std::vector<std::uint32_t> pids;
    for (const std::string_view list : lists) {
        // Blanks as well, so that "$(pidof NAME)" and "$(pgrep NAME)" are lists.
        for (const std::string& word : split(list, ", \n")) {
            const pid_t pid = parse_number<pid_t>(word).value_or(0);
            if (pid <= 0)
                throw Error("'{}' is not a process id; give numbers, as in 123,456", escape(word));
            if (std::ranges::count(pids, pid) == 0)
                pids.push_back(pid);
        }
    }
    return pids;
}

UniqueFd watch_process(std::uint32_t pid)
{
    const int fd = static_cast<int>(::syscall(SYS_pidfd_open, pid, 0));
    if (fd >= 0)
        return UniqueFd(fd);
    const int error = errno;
    if (error == ESRCH)
        throw Error("there is no process {}; check the id with ps", pid);
    if (const std::string process = process_of(pid);
        !process.empty() && process != std::to_string(pid))
        throw Error("{} is a thread; give -t, or the id of its process, {}", pid, process);
    throw Error("cannot watch process {}: {}", pid, error_text(error));
}

UniqueFd target_process(Control& control, std::uint32_t pid)
{
    UniqueFd exit = watch_process(pid);
    if (is_readable(exit.get()))
        throw Error("process {} has exited; check the id with ps", pid);
    try {
        control.add_target(CCTRACE_ATTR_TARGET_PID, pid);
    } catch (const ModuleError& error) {
        throw Error("cannot trace process {}: {}", pid, error.what());
    }
    return exit;
}

std::uint32_t parse_user(const std::string& text)
{
    if (const passwd* user = ::getpwnam(text.c_str()))
        return user->pw_uid;
    if (const auto uid = parse_number<std::uint32_t>(text))
        return *uid;
    throw Error("there is no user '{}'; give a name or a number", escape(text));
}

std::vector<UniqueFd> add_targets(Control& control, const TargetPlan& plan)
{
    if (plan.user)
        control.add_target(CCTRACE_ATTR_TARGET_UID, *plan.user);
    for (const std::string& glob : plan.comms)
        control.add_comm(glob);
    if (plan.all)
        control.add_target(CCTRACE_ATTR_TARGET_ALL);
    if (plan.cgroup)
        target_cgroup(control, *plan.cgroup);

    std::vector<UniqueFd> exits;
    exits.reserve(plan.pids.size() + plan.tids.size());
    for (const std::uint32_t pid : plan.pids)
        exits.push_back(target_process(control, pid));
    for (const std::uint32_t tid : plan.tids)
        exits.push_back(target_thread(control, tid));
    if (plan.children)
        target_descendants(control, {plan.pids.begin(), plan.pids.end()});
    return exits;
}

bool threads_are_gone(const TargetPlan& plan)
{
    return !plan.tids.empty() && std::ranges::all_of(plan.tids, [](std::uint32_t tid) {
        return process_of(tid).empty();
    });
}

} // namespace cctrace
