// SPDX-License-Identifier: GPL-2.0-only
#include "recording/series.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "recording/recording.hpp"

#include <sys/stat.h>

#include <filesystem>
#include <set>

namespace cctrace {
namespace {

namespace fs = std::filesystem;

/// A file that cannot be opened may be a recording, and must not be left out in silence.
std::vector<std::string> recordings_in(const std::string& folder)
{
    std::vector<std::string> paths;
    std::error_code error;
    for (const auto& entry : fs::directory_iterator(folder, error)) {
        if (is_recording(entry.path()))
            paths.push_back(entry.path());
        else if (::access(entry.path().c_str(), R_OK) != 0 && errno == EACCES)
            warn(fmt::format("leaving out {}: {}", escape(entry.path().native()), error_text()));
    }
    if (error)
        throw Error("cannot read {}: {}", escape(folder), error.message());
    if (paths.empty())
        throw Error("{} is a directory with no recording in it", escape(folder));
    std::ranges::sort(paths);
    return paths;
}

std::vector<std::string> expand(const std::string& argument)
{
    std::error_code error;
    const fs::file_type type =
        argument == "-" ? fs::file_type::fifo : fs::status(argument, error).type();
    if (type == fs::file_type::directory)
        return recordings_in(argument);
    std::vector<std::string> paths;
    if (type == fs::file_type::not_found) {
        // A recorder that has just been killed may leave its last file empty.
        for (const auto& [number, path] : numbered_files(argument)) {
            if (fs::file_size(path, error) != 0)
                paths.push_back(path);
        }
    }
    return paths.empty() ? std::vector{argument} : paths;
}

} // namespace

std::string numbered_path(const std::string& path, std::uint64_t number)
{
    return fmt::format("{}.{:06}", path, number);
}

std::map<std::uint64_t, std::string> numbered_files(const std::string& path)
{
    std::map<std::uint64_t, std::string> files;
    const std::string_view name = base_name(path);
    std::error_code error;
    for (const auto& entry : fs::directory_iterator(fs::path(path).replace_filename("."), error)) {
        const std::string found = entry.path().filename();
        const auto number =
            parse_number<std::uint32_t>(std::string_view(found).substr(found.rfind('.') + 1));
        if (number && found == numbered_path(std::string(name), *number))
            files[*number] = numbered_path(path, *number);
    }
    return files;
}

std::vector<std::string> find_recordings(const std::vector<std::string>& arguments)
{
    std::vector<std::string> paths;
    std::set<std::pair<dev_t, ino_t>> seen;
    for (const std::string& argument : arguments) {
        for (std::string& path : expand(argument)) {
            if (struct stat status{}; ::stat(path.c_str(), &status) != 0 ||
                                      seen.emplace(status.st_dev, status.st_ino).second)
                paths.push_back(std::move(path));
        }
    }
    for (std::error_code error; const std::string& path : paths) {
        if (paths.size() > 1 && (path == "-" || fs::is_other(path, error)))
            throw Error("{} is a stream, which can only be read alone; save it to a file first",
                        escape(path));
    }
    return paths;
}

} // namespace cctrace
