// SPDX-License-Identifier: GPL-2.0-only
// The reader of Python's frames, on made-up heaps.
#include "fake_python.hpp"
#include "tests/support/catch.hpp"

#include <span>

using namespace cctrace::test;

namespace {

/// Each anchor is "|".
std::string chain_of(FakePython& python)
{
    const cct_interpreted& result = python.read();
    REQUIRE(result.ending == CCTRACE_ENDING_COMPLETE);
    std::string text;
    for (const std::uint64_t word : std::span(result.words, result.nr_words))
        text += cct_is_interpreted(word) ? python.reader.name_of(word) + ' ' : "| ";
    return text;
}

void check_fails(FakePython& python, cctrace_ending ending)
{
    const cct_interpreted& result = python.read();
    CHECK(result.ending == ending);
    CHECK(result.nr_words == 0);
}

struct Running : FakePython {
    std::uint64_t outer_entry = enter_loop();
    std::uint64_t outer = call(code("outer", 1));
    std::uint64_t inner_entry = enter_loop();
    std::uint64_t inner_code = code("inner", 2);
    std::uint64_t inner = call(inner_code);
};

} // namespace

TEST_CASE_METHOD(Running, "code is announced once, and again if another takes its memory")
{
    CHECK(chain_of(*this) == "| inner:2 | outer:1 ");
    CHECK(chain_of(*this) == "| inner:2 | outer:1 ");
    CHECK(reader.announced == 2);

    ++word(word(inner_code + runtime.python.name) + runtime.python.ascii_text);
    CHECK(chain_of(*this) == "| jnner:2 | outer:1 ");
    word(word(inner_code + runtime.python.lines) + runtime.python.bytes_text) = 0x80 | 12 << 3;
    CHECK(chain_of(*this) == "| jnner:4 | outer:1 ");
}

TEST_CASE_METHOD(Running, "a frame that makes no sense costs all of them")
{
    SECTION("its code is no code")
    {
        word(inner + runtime.python.code) = outer;
        word(outer + runtime.python.type) = thread;
    }
    SECTION("its instruction is not in its code")
    {
        word(outer + runtime.python.instruction) += 2;
    }
    SECTION("no call of the loop runs it")
    {
        word(outer + runtime.python.caller) = 0;
    }
    check_fails(*this, CCTRACE_ENDING_INTERPRETER);
}

TEST_CASE_METHOD(Running, "a list that goes round ends")
{
    reader.cuts = GENERATE(false, true);
    SECTION("of frames")
    {
        word(outer + runtime.python.caller) = outer;
    }
    SECTION("of threads")
    {
        word(thread + runtime.python.thread_id) = 0;
        word(thread + runtime.python.next_thread) = thread;
    }
    check_fails(*this, CCTRACE_ENDING_DEPTH_LIMIT);
}

TEST_CASE_METHOD(Running, "frames beyond the room are cut only if no chain could hold them")
{
    for (int depth = 0; depth < 5; ++depth)
        call(inner_code);
    reader.most_words = 3;
    check_fails(*this, CCTRACE_ENDING_DEPTH_LIMIT);
    reader.cuts = true;
    CHECK(chain_of(*this) == "| inner:2 inner:2 ");
    CHECK(read().words[0] == inner_entry);
}

TEST_CASE_METHOD(Running, "an absent page is told from nonsense")
{
    word(inner_code + runtime.python.lines) = 1 << 30;
    check_fails(*this, CCTRACE_ENDING_UNREADABLE_PAGE);
}

TEST_CASE("a description with an unknown kind or unknown fields is refused")
{
    cctrace_runtime runtime = FakePython().runtime;
    REQUIRE(cct_runtime_valid(&runtime));
    switch (GENERATE(range(0, 3))) {
    case 0:
        ++runtime.kind;
        break;
    case 1:
        runtime.reserved[sizeof runtime.reserved - 1] = 1;
        break;
    default:
        runtime.loop_start = CCTRACE_FRAME_OFFSET;
    }
    CHECK_FALSE(cct_runtime_valid(&runtime));
}
