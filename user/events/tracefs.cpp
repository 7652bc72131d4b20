// SPDX-License-Identifier: GPL-2.0-only
#include "events/tracefs.hpp"

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"

#include <sys/mount.h>

#include <algorithm>
#include <filesystem>

namespace cctrace {
namespace {

constexpr const char* usual_place = "/sys/kernel/tracing";
constexpr const char* older_place = "/sys/kernel/debug/tracing";

std::vector<std::string> subdirectories(const std::string& path)
{
    std::vector<std::string> names;
    std::error_code absent;
    for (const auto& entry : std::filesystem::directory_iterator(path, absent)) {
        if (entry.is_directory(absent))
            names.push_back(entry.path().filename());
    }
    return names;
}

} // namespace

Tracefs::Tracefs(std::string directory) : directory_(std::move(directory)) {}

std::optional<Tracefs> Tracefs::find(const std::string& root)
{
    for (const char* place : {usual_place, older_place}) {
        if (::access((root + place + "/events").c_str(), R_OK) == 0)
            return Tracefs(root + place);
    }
    return std::nullopt;
}

Tracefs Tracefs::mount()
{
    if (auto mounted = find())
        return *std::move(mounted);
    if (::mount("tracefs", usual_place, "tracefs", MS_NOSUID | MS_NODEV | MS_NOEXEC, nullptr) == 0)
        return Tracefs(usual_place);
    if (errno == EPERM || errno == EACCES)
        throw Error("no permission to read the trace events in {}; run cctrace with sudo",
                    usual_place);
    throw Error("cannot mount tracefs on {}: {}; see 'cctrace doctor'", usual_place, error_text());
}

std::optional<std::string> Tracefs::read(std::string_view path) const
{
    return read_file(fmt::format("{}/{}", directory_, path));
}

int Tracefs::append(std::string_view path, std::string_view line) const
{
    // Truncating a control file would remove everybody's probes.
    const UniqueFd file(
        ::open(fmt::format("{}/{}", directory_, path).c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
    const std::string text = fmt::format("{}\n", line);
    return file && ::write(file.get(), text.data(), text.size()) >= 0 ? 0 : errno;
}

std::vector<std::string> Tracefs::events(const std::string& systems) const
{
    std::vector<std::string> names;
    for (const std::string& system : subdirectories(directory_ + "/events")) {
        if (!matches_glob(systems, system))
            continue;
        for (const std::string& event : subdirectories(directory_ + "/events/" + system))
            names.push_back(fmt::format("{}:{}", system, event));
    }
    std::ranges::sort(names);
    return names;
}

} // namespace cctrace
