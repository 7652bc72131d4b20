// SPDX-License-Identifier: GPL-2.0-only
// Usage: check-tables FILE-OR-FOLDER...
#include "../libdw_check.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>
#include <span>

namespace fs = std::filesystem;

int main(int argc, char** argv)
try {
    cctrace::test::LibdwCheck check;
    for (const char* path : std::span(argv, argc).subspan(1)) {
        if (!fs::is_directory(path)) {
            check.add_file(path);
            continue;
        }
        for (const auto& entry :
             fs::recursive_directory_iterator(path, fs::directory_options::skip_permission_denied))
            if (fs::is_regular_file(entry.symlink_status()) &&
                ::access(entry.path().c_str(), R_OK) == 0)
                check.add_file(entry.path());
    }
    fmt::print("{}", check.summary());
    return check.passes() ? 0 : 1;
} catch (const std::exception& error) {
    fmt::print(stderr, "check-tables: {}\n", error.what());
    return 2;
}
