// SPDX-License-Identifier: GPL-2.0-only
#include "events/probe.hpp"

#include "arch/architecture.hpp"
#include "base/demangle.hpp"
#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "symbols/elf_symbols.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <chrono>
#include <csignal>
#include <filesystem>
#include <thread>

namespace cctrace {
namespace {

constexpr std::string_view kprobe_prefix = "kprobe:";
constexpr std::string_view uprobe_prefix = "uprobe:";
constexpr std::string_view kprobe_file = "kprobe_events";
constexpr std::string_view uprobe_file = "uprobe_events";

/// Pids repeat between namespaces, and the kernel would merge two probes of one name.
std::string namespace_prefix()
{
    struct stat status{};
    ::stat("/proc/self/ns/pid", &status);
    return fmt::format("{}{}_", Probe::system_prefix, status.st_ino);
}

std::string new_path()
{
    static unsigned count = 0;
    return fmt::format("{}{}/probe_{}", namespace_prefix(), ::getpid(), count++);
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

/// Anything more would be read by the kernel as further arguments or commands.
bool is_kernel_function(std::string_view name)
{
    return !name.empty() && std::ranges::all_of(name, [](unsigned char c) {
        return std::isalnum(c) != 0 || c == '_' || c == '.' || c == ':' || c == '+';
    });
}

/// A name without a slash is looked for here, on PATH, and among the system's libraries.
std::string locate(const std::string& file)
{
    std::vector<std::string> candidates{file};
    if (file.find('/') == file.npos) {
        for (const std::string& directory :
             split(fmt::format("{}:/usr/lib/{}:/usr/lib64:/usr/lib", environment("PATH"),
                               host_architecture().triplet),
                   ":"))
            candidates.push_back(fmt::format("{}/{}", directory, file));
    }
    for (const std::string& candidate : candidates) {
        if (open_regular(candidate))
            return std::filesystem::canonical(candidate);
    }
    throw Error("cannot find the file '{}' for a uprobe; give its path", escape(file));
}

std::uint64_t offset_of_function(const std::string& path, const std::string& name)
{
    const auto functions = ElfSymbols(open_regular(path), path).functions_named(name);
    if (functions.empty())
        throw Error("'{}' has no function '{}'; check the name with nm, or install the debug file",
                    escape(path), escape(name));
    if (functions.front().indirect)
        throw Error("'{}' only chooses an implementation when a program starts; probe one of those",
                    escape(name));
    if (functions.size() > 1 && functions[0].symbol != functions[1].symbol)
        throw Error("'{}' has {} functions called '{}'; name one, such as '{}' ({})", escape(path),
                    functions.size(), escape(name), escape(functions[0].symbol),
                    escape(demangle(functions[0].symbol)));
    if (functions.size() > 1)
        throw Error("'{}' has {} functions called '{}'; give the offset of one, such as {:#x}",
                    escape(path), functions.size(), escape(name), functions[0].offset);
    return functions.front().offset;
}

std::uint64_t parse_offset(const std::string& text)
{
    if (const auto offset = parse_number<std::uint64_t>(text.substr(2), 16))
        return *offset;
    throw Error("'{}' is not an offset; write one such as 0x1a40", escape(text));
}

/// Where a uprobe goes, in the kernel's words.
struct UprobePlace {
    UniqueFd file;
    std::string text;
};

UprobePlace uprobe_place(const std::string& event)
{
    const std::size_t colon = event.find(':', uprobe_prefix.size());
    if (colon == event.npos || colon == uprobe_prefix.size() || colon + 1 == event.size())
        throw Error("'{}' is not a uprobe; write uprobe:FILE:FUNCTION", escape(event));
    std::string path = locate(event.substr(uprobe_prefix.size(), colon - uprobe_prefix.size()));
    const std::string function = event.substr(colon + 1);

    const std::uint64_t offset =
        function.starts_with("0x") ? parse_offset(function) : offset_of_function(path, function);

    // The kernel has no quoting, but it follows a descriptor's link.
    UniqueFd file = open_regular(path);
    if (escape(path, " #") != path || std::ranges::any_of(path, [](char c) { return c < 0; }))
        path = fmt::format("/proc/self/fd/{}", file.get());
    return {std::move(file), fmt::format("{}:{:#x}", path, offset)};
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

} // namespace

bool Probe::is_probe(std::string_view event)
{
    return event.starts_with(kprobe_prefix) || event.starts_with(uprobe_prefix);
}

Probe::Probe(Tracefs tracefs, const std::string& event)
    : tracefs_(std::move(tracefs)),
      control_file_(event.starts_with(kprobe_prefix) ? kprobe_file : uprobe_file), path_(new_path())
{
    const auto create = [&](std::string_view place) {
        return tracefs_.append(control_file_, fmt::format("p:{} {}", path_, place));
    };
    int error = 0;
    if (control_file_ == kprobe_file) {
        const std::string function = event.substr(kprobe_prefix.size());
        if (!is_kernel_function(function))
            throw Error("'{}' is not a kprobe; write kprobe:FUNCTION", escape(event));
        error = create(function);
    } else {
        error = create(uprobe_place(event).text);
    }
    if (error == 0)
        return;
    if (!tracefs_.read(control_file_) && errno == ENOENT)
        throw Error("cannot make '{}': this kernel has no {}; see 'cctrace doctor'", escape(event),
                    control_file_);
    throw Error("cannot make '{}' ({}): {}", escape(event), error_text(error),
                control_file_ == kprobe_file ? kprobe_cure(error) : "see 'cctrace doctor'");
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
