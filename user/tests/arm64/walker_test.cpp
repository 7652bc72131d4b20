// SPDX-License-Identifier: GPL-2.0-only
// The walker, on a made-up table.
#include "arch/arm64/registers.hpp"
#include "table/rule_map.hpp"
#include "tests/support/catch.hpp"
#include "tests/unwind/fake_task.hpp"

using namespace cctrace;
using namespace cctrace::test;

TEST_CASE("a leaf, whose rule no cache holds, is looked up once in a walk")
{
    constexpr __u64 in_leaf = FakeTask::text + 4, in_root = FakeTask::text + 20;
    RuleMap map({0, CCTRACE_PIECE_SIZE});
    map.set({0, 16}, arm64::call_rule(""));
    map.set({16, 32}, Rule::of_kind(CCTRACE_RULE_ROOT, ""));

    FakeTask task;
    task.map(map.encode(arm64::registers));
    task.words = {0, 0};
    task.regs.reg[CCT_IP] = in_leaf;
    task.regs.reg[CCT_SP] = FakeTask::stack;
    task.regs.reg[CCT_LINK] = in_root;

    const FakeTask::Chain whole{{in_leaf | CCTRACE_FRAME_EXACT, in_root}, CCTRACE_ENDING_COMPLETE};
    CHECK(task.walk(true) == whole);
    task.look_ups = 0;
    CHECK(task.walk(true) == whole);
    CHECK(task.look_ups == 1);
}
