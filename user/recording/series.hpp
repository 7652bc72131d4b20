// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

// The names of a recording that has several files: PATH.000001, PATH.000002 and so on.

namespace cctrace {

std::string numbered_path(const std::string& path, std::uint64_t number);

/// Those that exist, by number.
std::map<std::uint64_t, std::string> numbered_files(const std::string& path);

/// The files that some arguments stand for, each once. A folder stands for the recordings in it,
/// and a path that does not exist for its numbered files, if it has any. Throws Error.
std::vector<std::string> find_recordings(const std::vector<std::string>& arguments);

} // namespace cctrace
