// SPDX-License-Identifier: GPL-2.0-only
// Usage: table_compiler FILE...
// How long a task waits for a piece: the first of a file, which includes opening it, and any other.
#include "unwind/table_compiler.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <ctime>
#include <span>

using namespace cctrace;

namespace {

double cpu_milliseconds()
{
    timespec now{};
    ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

bool measure(const std::string& path)
{
    const auto open = [&] { return TableCompiler(UniqueFd(::open(path.c_str(), O_RDONLY))); };
    const auto pieces = open().code_pieces();
    if (pieces.empty()) {
        fmt::print(stderr, "{} is no known ELF file with code\n", path);
        return false;
    }
    const auto opened_at = cpu_milliseconds();
    auto compiler = open();
    (void)compiler.compile(pieces[pieces.size() / 2]);
    const auto first = cpu_milliseconds() - opened_at;

    std::vector<double> times;
    std::size_t bytes = 0;
    for (const auto piece : pieces) {
        const auto start = cpu_milliseconds();
        bytes += compiler.compile(piece).size();
        times.push_back(cpu_milliseconds() - start);
    }
    std::ranges::sort(times);
    fmt::print("{:24.24} {:6} {:9.2f} {:9.2f} {:9.2f} {:11}\n", path.substr(path.rfind('/') + 1),
               pieces.size(), first, times[times.size() / 2], times.back(), bytes / pieces.size());
    return true;
}

} // namespace

int main(int argc, char** argv)
{
    if (argc < 2) {
        fmt::print(stderr, "Usage: {} FILE...\n", argv[0]);
        return 2;
    }
    fmt::print("{:24} {:>6} {:>9} {:>9} {:>9} {:>11}\n", "file", "pieces", "first ms", "median ms",
               "worst ms", "bytes/piece");
    return std::ranges::all_of(std::span(argv, argc).subspan(1), measure) ? 0 : 1;
}
