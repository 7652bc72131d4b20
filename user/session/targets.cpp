// SPDX-License-Identifier: GPL-2.0-only
#include "session/targets.hpp"

#include "base/file.hpp"
#include "base/text.hpp"

#include <algorithm>
#include <linux/magic.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

namespace cctrace {
namespace {

/// The id of the process that a thread belongs to, or nothing.
std::string process_of(std::uint32_t thread)
{
    constexpr std::string_view key = "Tgid:\t";
    const std::string status = read_file(fmt::format("/proc/{}/status", thread)).value_or("");
    for (const std::string_view line : lines_of(status)) {
        if (line.starts_with(key))
            return std::string(line.substr(key.size()));
    }
    return {};
}

bool is_cgroup2(const UniqueFd& folder)
{
    struct statfs status{};
    return ::fstatfs(folder.get(), &status) == 0 && status.f_type == CGROUP2_SUPER_MAGIC;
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
        throw Error("{} is a thread; give the id of its process, {}", pid, process);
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

} // namespace cctrace
