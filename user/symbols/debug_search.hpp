// SPDX-License-Identifier: GPL-2.0-only
#pragma once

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

} // namespace cctrace
