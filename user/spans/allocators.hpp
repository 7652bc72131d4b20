// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/unique_fd.hpp"

#include <uapi/cctrace.h>

#include <string>
#include <vector>

namespace cctrace {

/// A file that defines malloc(), and its functions of that family. Those that free come first.
struct AllocatorFile {
    std::string path;
    UniqueFd fd;
    std::vector<cctrace_allocator> functions; ///< each has `fd`, and no table yet
};

/// Where to look for allocators, besides the system's libraries.
struct AllocatorSearch {
    std::vector<std::string> files{};
    std::string program{};
    std::vector<std::string> command{}; ///< may set LD_PRELOAD or LD_LIBRARY_PATH
    std::vector<std::uint32_t> processes{};
    bool all_processes = false;
};

/// Each file comes once. Throws Error if there is none, or one of `search.files` is none.
std::vector<AllocatorFile> find_allocators(const AllocatorSearch& search);

} // namespace cctrace
