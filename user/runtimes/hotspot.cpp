// SPDX-License-Identifier: GPL-2.0-only
#include "runtimes/hotspot.hpp"

#include "base/file.hpp"

#include <fmt/core.h>

#include <filesystem>

namespace cctrace {

JvmCheck::JvmCheck(int root, const std::string& perf_map)
{
    namespace fs = std::filesystem;
    constexpr std::string_view prefix = "perf-";
    const fs::path tmp = fs::path(perf_map).parent_path();
    const std::string pid = fs::path(perf_map).stem().string().erase(0, prefix.size());

    std::error_code error;
    for (fs::directory_iterator entry(fmt::format("/proc/self/fd/{}", root) / tmp, error);
         !error && !counters_ && entry != end(entry); entry.increment(error)) {
        if (const fs::path name = entry->path().filename();
            name.string().starts_with("hsperfdata_"))
            counters_ = open_regular_in(root, tmp / name / pid);
    }
}

std::string JvmCheck::advice()
{
    constexpr std::size_t largest = 2 << 20;
    if (!counters_)
        return advice_;
    const std::string bytes = read_at(counters_.get(), 0, largest);
    // The counter that is made next after the options.
    if (bytes.find("sun.rt.javaCommand") == std::string::npos)
        return {};

    counters_ = {};
    const std::size_t on = bytes.rfind("+PreserveFramePointer");
    const std::size_t off = bytes.rfind("-PreserveFramePointer");
    if (on == std::string::npos || (off != std::string::npos && off > on))
        advice_ = "a JVM kept no frame pointers, so its chains stop or skip frames in compiled "
                  "code; start it with java -XX:+PreserveFramePointer";
    return advice_;
}

} // namespace cctrace
