// SPDX-License-Identifier: GPL-2.0-only
// The input damages a jitdump file. Read as it grows, the file must give the same names
// as when read at once, each for an address in its code and in the order of time.
#include "base/file.hpp"
#include "symbols/jit_dump.hpp"
#include "tests/support/scratch.hpp"
#include "tests/symbols/jit_dump_bytes.hpp"

#include <algorithm>
#include <cstdlib>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size)
{
    using namespace cctrace;
    using namespace jit_dump;
    static const Scratch root;
    std::string bytes = header(size % 2 == 0 ? 0 : 0xdeadbeef) +
                        lines(8, {{9, 1, "a"}, {12, 2, "\xff"}}) + load(1, 8, 9, "f", 1) +
                        move(2, 12, 9, 1) + load(3, 0, 30, "g");
    bytes.resize(std::max(bytes.size(), size));
    for (std::size_t i = 0; i < size; ++i)
        bytes[i] = static_cast<char>(bytes[i] ^ data[i]);

    root.write("dump", bytes.substr(0, bytes.size() / 2));
    JitDump growing(open_regular(root / "dump"));
    growing.refresh();
    root.append("dump", bytes.substr(bytes.size() / 2));
    growing.refresh();
    JitDump whole(open_regular(root / "dump"));
    whole.refresh();

    const auto symbol = [](const LaterName& later) { return later.name.symbol; };
    for (std::uint64_t address = -4; address != 40; ++address) {
        const std::vector<LaterName> names = whole.history(address, true);
        if (!std::ranges::equal(names, growing.history(address, true), {}, symbol, symbol) ||
            !std::ranges::is_sorted(names, {}, &LaterName::since) ||
            std::ranges::any_of(names, [&](auto& later) { return later.name.start > address; }))
            std::abort();
    }
    return 0;
}
