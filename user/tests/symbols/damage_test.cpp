// SPDX-License-Identifier: GPL-2.0-only
#include "base/file.hpp"
#include "binary/range_index.hpp"
#include "symbols/elf_identity.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/scratch.hpp"
#include "tests/symbols/binary.hpp"

#include <random>

namespace cctrace {
namespace {

TEST_CASE("what is not ELF has no names")
{
    const Scratch scratch;
    scratch.write("file", GENERATE("", "\177ELF", "#!/bin/sh\n"));
    scratch.run(GENERATE("true", "truncate -s 1T file"));
    ElfSymbols symbols = symbols_of(scratch / "file");
    CHECK(symbols.build_id().empty());
    CHECK(symbols.name_with_source(2, true).symbol.empty());
    CHECK(symbols.name(2, true).start == 2);
}

TEST_CASE("a damaged file costs only its own names")
{
    const Binary binary(built("library"));
    const std::string intact = read_file(binary.path()).value();
    const Scratch scratch;
    std::mt19937 random(1);
    unsigned still_named = 0;
    constexpr unsigned rounds = 400;
    for (unsigned round = 0; round < rounds; ++round) {
        std::string file = intact;
        for (unsigned i = 0; i < 40; ++i)
            file[random() % file.size()] = static_cast<char>(random());
        if (round % 10 == 0)
            file.resize(random() % file.size());
        scratch.write("file", file);
        ElfSymbols symbols = symbols_of(scratch / "file");
        for (std::uint64_t offset = 0x1000; offset < 0x1300; offset += 5)
            symbols.name_with_source(offset, offset % 2 == 0);
        still_named += symbols.name(binary["outer"].offset, true).symbol == "outer";
    }
    // Both show that the damage is of a useful size.
    CHECK(still_named > rounds / 2);
    CHECK(still_named < rounds);
}

TEST_CASE("the layout of version 1 stays readable, and a bad one gives no addresses")
{
    const auto identity = ElfIdentity::parse("abcd", "1 4000 17 c0ffee 1 1000 401000 200 /a b.dbg");
    CHECK(identity.address_of(0x1010) == 0x401010);
    CHECK_FALSE(identity.address_of(0x1200));
    CHECK(identity.debug_link == "a b.dbg");
    CHECK(identity.layout() == "1 4000 17 c0ffee 1 1000 401000 200 /a b.dbg");

    for (const char* layout :
         {"", "2 0 0 0 1 0 0 9 /", "1 0 0 0 2 0 0 9 /", "1 0 0 0 1 0 0 9 /../x"})
        CHECK_FALSE(ElfIdentity::parse("abcd", layout).address_of(1));
    CHECK_FALSE(ElfIdentity::parse("../cd", "1 0 0 0 1 0 0 9 /").address_of(1));
}

TEST_CASE("the range index agrees with a plain search")
{
    std::mt19937_64 random(2);
    for (unsigned round = 0; round < 200; ++round) {
        std::vector<Range> ranges(random() % 40);
        for (Range& range : ranges) {
            range.start = random() % 20 == 0 ? random() : random() % 200;
            range.end = range.start + random() % 30;
        }
        const RangeIndex index(ranges);
        std::vector<std::int64_t> expected(240, -1);
        std::vector<std::int64_t> found;
        for (std::uint64_t address = 0; address < expected.size(); ++address) {
            for (const Range& range : ranges) {
                if (range.contains(address))
                    expected[address] = std::max<std::int64_t>(expected[address], range.start);
            }
            found.push_back(index.find(address) ? index.find(address)->start : -1);
        }
        REQUIRE(found == expected);
    }
}

} // namespace
} // namespace cctrace
