// SPDX-License-Identifier: GPL-2.0-only
#include "events/probe.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

#include <sys/stat.h>

#include <charconv>
#include <chrono>
#include <csignal>
#include <sstream>
#include <thread>

namespace cctrace {
namespace {

constexpr std::string_view kprobe_file = "kprobe_events";
constexpr std::string_view uprobe_file = "uprobe_events";
/// With room for this many calls at one time, which is the most. The default is two for each CPU.
constexpr std::string_view kretprobe_command = "r4096";

/// Pids repeat between namespaces, and the kernel would merge two probes of one name.
std::string namespace_prefix()
{
    struct stat status{};
    ::stat("/proc/self/ns/pid", &status);
    return fmt::format("{}{}_", Probe::system_prefix, status.st_ino);
}

/// kprobe_profile does not show the system, so the event has the pid too.
std::string new_path()
{
    static unsigned count = 0;
    return fmt::format("{0}{1}/probe_{1}_{2}", namespace_prefix(), ::getpid(), count++);
}

/// Makers in other namespaces cannot be seen, but the kernel keeps a probe that is in use.
bool may_be_orphan(std::string_view path)
{
    const std::string prefix = namespace_prefix();
    if (!path.starts_with(prefix))
        return path.starts_with(Probe::system_prefix);
    pid_t pid = 0;
    std::from_chars(path.data() + prefix.size(), path.data() + path.size(), pid);
    return pid == ::getpid() || (pid > 0 && ::kill(pid, 0) != 0 && errno == ESRCH);
}

std::string_view kprobe_cure(int error)
{
    switch (error) {
    case ENOENT:
        return "the kernel has no such function, or has inlined it; see /proc/kallsyms";
    case EADDRNOTAVAIL:
        return "several functions have that name; probe a caller";
    case EINVAL:
    case EILSEQ:
        return "the kernel allows no probe there; probe a caller";
    default:
        return "see 'cctrace doctor'";
    }
}

/// What the kernel's log says of the command that had `path` in it: the fault, and the word that
/// its caret points at.
std::string complaint_about(const Tracefs& tracefs, const std::string& path)
{
    constexpr std::string_view label = "error: ";
    const std::vector<std::string> lines = lines_of(tracefs.read("error_log").value_or(""));
    for (std::size_t caret = lines.size(); caret-- > 2;) {
        const std::string& command = lines[caret - 1];
        const std::size_t column = lines[caret].find('^');
        const std::size_t words = lines[caret - 2].find(label);
        const std::size_t place = command.find(path + ' ');
        if (place == command.npos || column == command.npos || words == command.npos)
            continue;
        // A fault in the place has a better cure.
        if (column <= command.find(' ', place + path.size() + 1))
            return {};
        const std::size_t start = command.rfind(' ', column - 1) + 1;
        return escape(fmt::format("the kernel refuses '{}': {}",
                                  command.substr(start, command.find(' ', start) - start),
                                  lines[caret - 2].substr(words + label.size())));
    }
    return {};
}

} // namespace

Probe::Probe(Tracefs tracefs, const ProbeDefinition& definition)
    : tracefs_(std::move(tracefs)), control_file_(definition.in_kernel ? kprobe_file : uprobe_file),
      name_(definition.name), path_(new_path()),
      is_kretprobe_(definition.in_kernel && definition.at_return)
{
    const std::string_view command = is_kretprobe_          ? kretprobe_command
                                     : definition.at_return ? "r"
                                                            : "p";
    for (const std::string& site : definition.sites) {
        const int error =
            tracefs_.append(control_file_, fmt::format("{}:{} {}", command, path_, site));
        if (error == 0)
            continue;
        if (&site != &definition.sites.front())
            (void)tracefs_.append(control_file_, "-:" + path_);
        fail(error);
    }
}

void Probe::fail(int error) const
{
    if (!tracefs_.read(control_file_) && errno == ENOENT)
        throw Error("cannot make '{}': this kernel has no {}; see 'cctrace doctor'", escape(name_),
                    control_file_);
    if (const std::string complaint = complaint_about(tracefs_, path_); !complaint.empty())
        throw Error("cannot make '{}': {}", escape(name_), complaint);
    throw Error("cannot make '{}' ({}): {}", escape(name_), error_text(error),
                control_file_ == kprobe_file ? kprobe_cure(error) : "see 'cctrace doctor'");
}

std::uint64_t Probe::missed_returns() const
{
    std::istringstream profile(is_kretprobe_ ? tracefs_.read("kprobe_profile").value_or("") : "");
    std::string event;
    for (std::uint64_t hits = 0, misses = 0; profile >> event >> hits >> misses;) {
        if (event == base_name(path_))
            return misses;
    }
    return 0;
}

Probe::~Probe()
{
    // The kernel may release the events of a closed session a moment later.
    int error = 0;
    for (int attempt = 0; attempt < 100; ++attempt) {
        error = tracefs_.append(control_file_, "-:" + path_);
        if (error != EBUSY)
            break;
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    if (error != 0 && error != ENOENT)
        warn(fmt::format("cannot remove the probe {}: {}; the next recording will", path_,
                         error_text(error)));
}

void Probe::remove_orphans(const Tracefs& tracefs)
{
    for (const std::string_view file : {kprobe_file, uprobe_file}) {
        const std::string probes = tracefs.read(file).value_or("");
        for (const std::string_view line : lines_of(probes)) {
            const std::string_view head = line.substr(0, line.find(' '));
            const std::string_view path = head.substr(head.find(':') + 1);
            if (may_be_orphan(path))
                (void)tracefs.append(file, fmt::format("-:{}", path));
        }
    }
}

} // namespace cctrace
