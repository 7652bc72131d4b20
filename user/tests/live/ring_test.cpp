// SPDX-License-Identifier: GPL-2.0-only
#include "tests/live/fake_ring.hpp"
#include "tests/support/catch.hpp"

#include <numeric>

using namespace cctrace;

namespace {

void write_numbered(FakeRing& ring, std::uint64_t number)
{
    cctrace_result result{};
    result.cookie = number;
    ring.write(CCTRACE_RECORD_RESULT, result, std::vector<std::uint64_t>(number % 7));
}

std::uint64_t number_of(const cctrace_record& record)
{
    return reinterpret_cast<const cctrace_result&>(record).cookie;
}

} // namespace

TEST_CASE("a ring gives each record once and in order, over many wraps")
{
    FakeRing ring(1024);
    Ring reader = ring.reader();
    std::vector<std::uint64_t> expected(1000);
    std::iota(expected.begin(), expected.end(), 0);

    std::vector<std::uint64_t> read;
    for (const std::uint64_t number : expected) {
        write_numbered(ring, number);
        if (number % 10 != 9)
            continue;
        reader.drain([&](const cctrace_record& record) {
            if (record.type != CCTRACE_RECORD_PADDING)
                read.push_back(number_of(record));
        });
    }
    CHECK(read == expected);
    CHECK(ring.header().tail == ring.header().head);
}

TEST_CASE("room is freed during a long drain, but never before its record has been read")
{
    FakeRing ring(4096);
    for (int count = 0; count < 150; ++count)
        write_numbered(ring, 0);

    std::uint64_t position = 0;
    ring.reader().drain([&](const cctrace_record& record) {
        REQUIRE(ring.header().tail <= position);
        REQUIRE(position - ring.header().tail <= 4096 / 16);
        position += record.size;
    });
    CHECK(position == 150 * sizeof(cctrace_result));
}

TEST_CASE("a drain ends even if the writer keeps up with it")
{
    FakeRing ring;
    write_numbered(ring, 1);
    int visits = 0;
    ring.reader().drain([&](const cctrace_record&) { write_numbered(ring, ++visits); });
    CHECK(visits == 1);
}

TEST_CASE("a record of an impossible size is an error, not a loop or a wild read")
{
    FakeRing ring(1024);
    write_numbered(ring, 1);
    ring.first().size = GENERATE(0, 12, 1032);
    CHECK_THROWS_WITH(ring.reader().drain([](const cctrace_record&) {}),
                      ContainsSubstring("malformed record"));
}
