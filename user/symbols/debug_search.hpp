// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/unique_fd.hpp"

#include <map>
#include <string>
#include <vector>

namespace cctrace {

/// Where separate debug files may be, apart from beside the binary.
struct DebugSearch {
    /// Laid out as /usr/lib/debug is, or simply holding the files.
    std::vector<std::string> directories{"/usr/lib/debug"};
    /// Paths by build id, of files under any name.
    std::map<std::string, std::string> files;
    /// Whether to ask the servers in DEBUGINFOD_URLS, if there are any, for source lines.
    bool debuginfod = true;

    /// Adds an ELF file of the user's, or a directory and every ELF file below it.
    void add(const std::string& path);
};

/// The local debug file that matches the ELF file `fd`, which its process knew as `path`.
/// Empty if there is none. Safe on any thread.
UniqueFd find_debug_file(int fd, const std::string& path, const DebugSearch& search = {});

} // namespace cctrace
