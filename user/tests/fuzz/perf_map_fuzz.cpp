// SPDX-License-Identifier: GPL-2.0-only
// The input is a perf map. Read as it grows, it must give the same names as when read at once.
#include "symbols/perf_map.hpp"
#include "tests/support/scratch.hpp"

#include <fcntl.h>

#include <cstdlib>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size)
{
    using namespace cctrace;
    static const Scratch root;
    const auto open_map = [] {
        return PerfMap(UniqueFd(::open(root.path().c_str(), O_PATH)), "tmp/perf-1.map");
    };
    const std::string_view text(reinterpret_cast<const char*>(data), size);

    PerfMap growing = open_map();
    root.write("tmp/perf-1.map", text.substr(0, size / 2));
    growing.refresh();
    root.append("tmp/perf-1.map", text.substr(size / 2));
    growing.refresh();
    PerfMap whole = open_map();
    whole.refresh();

    for (std::uint64_t address = -16; address != 256; ++address) {
        const CodeName name = whole.name(address, true);
        if (name.start > address || name.symbol != growing.name(address, true).symbol)
            std::abort();
    }
    return 0;
}
