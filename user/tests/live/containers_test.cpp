// SPDX-License-Identifier: GPL-2.0-only
#include "files/open_files.hpp"
#include "tests/support/catch.hpp"
#include "transcribe/stack_cache.hpp"

using namespace cctrace;

TEST_CASE("the stack cache interns a repeat once, and starts over when it is full")
{
    StackCache cache(5);
    StackId interned = 0;
    const auto get = [&](const std::vector<__u64>& frames) {
        return cache.get(frames, [&](RawFrames) { return ++interned; });
    };
    CHECK(get({}) == empty_stack);
    CHECK(get({1, 2, 3}) == 1);
    CHECK(get({1, 2}) == 2);
    CHECK(get({1, 2, 3}) == 1);
    CHECK(get({4, 5, 6}) == 3);
    CHECK(get({4, 5, 6}) == 3);
    CHECK(get({1, 2, 3}) == 4);
}

TEST_CASE("open files are closed in the order of their last use")
{
    OpenFiles<int> files(2);
    int opened = 0;
    const auto get = [&](std::uint32_t id) { return files.get(id, [&] { return ++opened; }); };
    CHECK(std::vector{get(7), get(8), get(7), get(9), get(7), get(8)} ==
          std::vector{1, 2, 1, 3, 1, 4});
    CHECK_FALSE(files.contains(9));
}
