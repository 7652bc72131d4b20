// SPDX-License-Identifier: GPL-2.0-only
#include "base/quantity.hpp"
#include "session/targets.hpp"
#include "tests/support/catch.hpp"
#include "transcribe/kernel_symbol.hpp"

using namespace cctrace;
using namespace std::chrono_literals;

TEST_CASE("sizes")
{
    CHECK(parse_size("-s", "4096") == 4096);
    CHECK(parse_size("-s", "64k") == 65536);
    CHECK(parse_size("-s", "1.5MiB") == 3 << 19);
    CHECK(parse_size("-s", "8GB") == 8ULL << 30);
    CHECK(parse_size("-s", " 1 mb\r") == 1 << 20);
    const char* bad = GENERATE("", "M", "-1", "1T", "1 0M", "nan", "inf", "99999999999G");
    CHECK_THROWS_WITH(parse_size("-s", bad), ContainsSubstring("is not a size; give -s"));
}

TEST_CASE("times")
{
    CHECK(parse_time("-t", "2.5", 1s) == 2500ms);
    CHECK(parse_time("-t", "100", 1us) == 100us);
    CHECK(parse_time("-t", "20ms", 1s) == 20ms);
    CHECK(parse_time("-t", "2m", 1us) == 120s);
    CHECK(parse_time("-t", "5 Min", 1s) == 5min);
    CHECK(parse_time("-t", "1d", 1s) == 24h);
    const char* bad = GENERATE("", "s", "-1", "1y", "nan", "1e3", "9999999999h");
    CHECK_THROWS_WITH(parse_time("-t", bad, 1s), ContainsSubstring("is not a time; give -t"));
}

TEST_CASE("lists of process ids")
{
    CHECK(parse_pids({"3,1", "7 3\n9"}) == std::vector<std::uint32_t>{3, 1, 7, 9});
    const char* bad = GENERATE("", "0", "-5", "1,", "12x", "4294967297");
    CHECK_THROWS_WITH(parse_pids({bad}), ContainsSubstring("is not a process id"));
}

TEST_CASE("the kernel's words for an address")
{
    const auto parts = [](std::string_view text) {
        const KernelSymbol symbol = parse_kernel_symbol(text, 0x1000);
        return std::tuple(symbol.name.symbol, symbol.name.start, symbol.module);
    };
    CHECK(parts("vfs_read+0xa0/0x300") == std::tuple("vfs_read", 0xf60, ""));
    CHECK(parts("f.cold+0x0/0x8 [ext4]") == std::tuple("f.cold", 0x1000, "[ext4]"));
    CHECK(parts("0x1000") == std::tuple("", 0x1000, ""));
}
