// SPDX-License-Identifier: GPL-2.0-only
// The walker and the validator, on made-up tables and stacks.
#include "../fake_task.hpp"
#include "arch/x86/registers.hpp"
#include "table/rule_map.hpp"
#include "tests/support/catch.hpp"

#include <random>

using namespace cctrace;
using namespace cctrace::test;
using namespace cctrace::x86;

namespace {

using Frames = std::vector<__u64>;

constexpr auto exact = CCTRACE_FRAME_EXACT;
constexpr auto guessed = CCTRACE_FRAME_GUESSED;
constexpr auto stack = FakeTask::stack;
constexpr std::uint64_t function_size = 16;

/// An address in the middle of a function.
constexpr std::uint64_t in(std::uint64_t function)
{
    return FakeTask::text + function * function_size + 5;
}

const Rule leaf = call_rule("");
const Rule root = Rule::of_kind(CCTRACE_RULE_ROOT, "");
const Rule framed =
    call_rule("", CCT_FP, 16).with_saved(CCTRACE_SLOT_BP, CCTRACE_SAVED_AT_CFA, -16);

std::vector<std::byte> piece_of(const std::vector<Rule>& functions)
{
    RuleMap map({0, CCTRACE_PIECE_SIZE});
    for (std::uint64_t start = 0; const auto& rule : functions) {
        map.set({start, start + function_size}, rule);
        start += function_size;
    }
    return map.encode(registers);
}

bool is_valid(const std::vector<std::byte>& piece)
{
    return cct_piece_valid(reinterpret_cast<const cctrace_piece*>(piece.data()), piece.size());
}

/// A task that runs the first of `functions`.
FakeTask task_with(const std::vector<Rule>& functions, std::vector<std::uint64_t> words)
{
    FakeTask task;
    REQUIRE(is_valid(piece_of(functions)));
    task.map(piece_of(functions));
    task.words = std::move(words);
    task.regs.reg[CCT_IP] = in(0);
    task.regs.reg[CCT_SP] = stack;
    return task;
}

/// Without a cache, with a cold one, and until the chain is remembered; through a whole window and
/// a small one.
void check_walk(FakeTask& task, const Frames& frames, cctrace_ending ending)
{
    for (const auto window_words : {0, 2})
        for (const bool cached : {false, true, true, true, true}) {
            task.window_words = window_words;
            const auto chain = task.walk(cached);
            REQUIRE(chain.frames == frames);
            REQUIRE(chain.ending == ending);
        }
}

void check_walk(FakeTask&& task, const Frames& frames, cctrace_ending ending)
{
    check_walk(task, frames, ending);
}

} // namespace

TEST_CASE("a return address is looked up one byte back, the first frame exactly")
{
    const auto second = FakeTask::text + function_size;
    auto task = task_with({call_rule("", CCT_SP, 16), leaf, root}, {second, in(1), in(2), in(2)});
    task.regs.reg[CCT_IP] = second;
    check_walk(task, {second | exact, second, in(2)}, CCTRACE_ENDING_COMPLETE);

    task.regs.after_syscall = true;
    check_walk(task, {second, in(1), in(2)}, CCTRACE_ENDING_COMPLETE);
}

TEST_CASE("a chain is complete up to exactly the depth limit")
{
    const std::uint32_t depth = GENERATE(2, 100, 10'000);
    std::vector<std::uint64_t> words(depth - 2, in(0));
    words.push_back(in(1));
    Frames frames{in(0) | exact};
    frames.insert(frames.end(), words.begin(), words.end());

    auto task = task_with({leaf, root}, words);
    task.max_frames = depth;
    check_walk(task, frames, CCTRACE_ENDING_COMPLETE);
    task.max_frames = depth - 1;
    frames.pop_back();
    check_walk(task, frames, CCTRACE_ENDING_DEPTH_LIMIT);
}

TEST_CASE("a stack pointer outside user space is a bad frame, whatever rbp leads to")
{
    auto task = task_with({framed, root}, {0, in(1)});
    task.regs.reg[CCT_SP] = 0xd2d6000000000000;
    task.regs.reg[CCT_FP] = stack;
    check_walk(task, {in(0) | exact}, CCTRACE_ENDING_BAD_FRAME);
}

TEST_CASE("each way to fail has its ending, and keeps the frames before it")
{
    const Frames one{in(0) | exact};
    const Frames two{in(0) | exact, in(1)};
    const auto unsupported = Rule::of_kind(CCTRACE_RULE_UNSUPPORTED, "");

    check_walk(task_with({leaf}, {in(1)}), two, CCTRACE_ENDING_NO_UNWIND_DATA);
    check_walk(task_with({leaf, unsupported}, {in(1)}), two, CCTRACE_ENDING_UNSUPPORTED_RULE);
    check_walk(task_with({leaf, leaf}, {in(1)}), two, CCTRACE_ENDING_UNREADABLE_PAGE);
    check_walk(task_with({leaf}, {FakeTask::late + 5}), {in(0) | exact, FakeTask::late + 5},
               CCTRACE_ENDING_TABLE_LATE);
    check_walk(task_with({leaf}, {FakeTask::probes}), one, CCTRACE_ENDING_RETURN_PROBE);
    check_walk(task_with({leaf}, {0}), one, CCTRACE_ENDING_NULL_RETURN);
    check_walk(task_with({leaf}, {0xffffffff81000000}), one, CCTRACE_ENDING_BAD_FRAME);

    // A word that is no code address is not given out, but the map may be at fault.
    auto task = task_with({leaf}, {0x5ec2e7});
    check_walk(task, one, CCTRACE_ENDING_BAD_FRAME);
    CHECK(task.walk(true).unmapped);
}

TEST_CASE("wrong rules give a bad frame")
{
    const auto check_bad = [](const Rule& rule) {
        auto task = task_with({rule, root}, {in(1), in(1), stack + 16, in(0), in(1)});
        task.regs.reg[CCT_SP] = stack + 16;
        task.regs.reg[CCT_FP] = stack;
        check_walk(task, {in(0) | exact}, CCTRACE_ENDING_BAD_FRAME);
    };
    check_bad(call_rule("", CCT_SP, -8));
    check_bad(call_rule("", CCT_SP, 0));
    check_bad(framed.with_flags(CCTRACE_RULE_GUESS));
    check_bad(leaf.with_saved(CCTRACE_SLOT_IP, CCTRACE_SAVED_SAME));
}

TEST_CASE("a frame that is found through a register may lie on a lower stack")
{
    auto task = task_with({framed, root}, {0, in(1)});
    task.regs.reg[CCT_SP] = stack + 4096;
    task.regs.reg[CCT_FP] = stack;
    check_walk(task, {in(0) | exact, in(1)}, CCTRACE_ENDING_COMPLETE);
}

TEST_CASE("a remembered chain is the one that a walk would find, whatever has changed")
{
    const Rule saves_fp =
        call_rule("", CCT_SP, 16).with_saved(CCTRACE_SLOT_BP, CCTRACE_SAVED_AT_CFA, -16);
    const std::vector<Rule> functions{leaf,   leaf, call_rule("", CCT_SP, 24), saves_fp, framed,
                                      framed, root};
    std::mt19937 random(GENERATE(range(0, 20)));
    auto task = task_with(functions, std::vector<std::uint64_t>(200));
    const auto any_word = [&] {
        return random() % 2 != 0 ? in(random() % functions.size()) : stack + 8 * (random() % 60);
    };

    // A sound stack, made from the root inwards.
    const auto build = [&] {
        std::size_t top = 60;
        std::uint64_t fp = 0, ip = in(6);
        while (top > 4) {
            const std::size_t function = random() % 6;
            task.words[--top] = std::exchange(ip, in(function));
            if (function >= 3)
                task.words[--top] = fp;
            if (function >= 3)
                fp = function == 3 ? any_word() : stack + 8 * top;
            top -= function == 2 ? 2 : function == 5 ? random() % 3 : 0;
        }
        task.regs.reg[CCT_IP] = ip;
        task.regs.reg[CCT_SP] = stack + 8 * top;
        task.regs.reg[CCT_FP] = fp;
    };

    std::size_t recalled = 0, changed = 0;
    for (int round = 0; round < 300; ++round) {
        build();
        const auto before = task.walk(false);
        for (int walk = 0; walk < 10; ++walk)
            REQUIRE(task.walk(true) == before);
        task.forget_rules();
        task.look_ups = 0;
        REQUIRE(task.walk(true) == before);
        recalled += task.look_ups == 1 ? 1 : 0;

        if (round % 10 == 0)
            task.regs.reg[CCT_FP] = any_word();
        else if (round % 10 == 1)
            task.map(piece_of({leaf, root, leaf, saves_fp, framed, leaf, root}));
        else
            task.words[random() % 60] = any_word();
        const auto after = task.walk(false);
        REQUIRE(task.walk(true) == after);
        changed += after != before ? 1 : 0;
        task.map(piece_of(functions));
    }
    CHECK(recalled > 250);
    CHECK(changed > 100);
}

TEST_CASE("a loop between stacks ends long before the depth limit")
{
    auto task = task_with({framed.with_flags(CCTRACE_RULE_NEW_STACK)}, {stack, in(0)});
    task.regs.reg[CCT_FP] = stack;
    task.max_frames = 10'000;
    const auto chain = task.walk(true);
    CHECK(chain.ending == CCTRACE_ENDING_BAD_FRAME);
    CHECK(chain.frames.size() < 100);
}

TEST_CASE("a rule can ask for a register that an inner frame has saved")
{
    const auto saves = call_rule("", CCT_SP, 16);
    const auto by_rbx = call_rule("", CCTRACE_X86_BX, 8);
    const std::vector<std::uint64_t> words{stack + 32, in(1), in(2), 0, in(3)};

    check_walk(task_with({saves.with_saved(CCTRACE_SLOT_BX, CCTRACE_SAVED_AT_CFA, -16), leaf,
                          by_rbx, root},
                         words),
               {in(0) | exact, in(1), in(2), in(3)}, CCTRACE_ENDING_COMPLETE);
    check_walk(
        task_with({saves.with_saved(CCTRACE_SLOT_BX, CCTRACE_SAVED_LOST), leaf, by_rbx, root},
                  words),
        {in(0) | exact, in(1), in(2)}, CCTRACE_ENDING_UNSUPPORTED_RULE);
}

TEST_CASE("the frame pointer is followed only in JIT code or on request, and flagged")
{
    auto task = task_with({leaf, root}, {FakeTask::jit + 5, 0, 0, in(1)});
    task.regs.reg[CCT_FP] = stack + 16;
    check_walk(task, {in(0) | exact, FakeTask::jit + 5, in(1) | guessed}, CCTRACE_ENDING_COMPLETE);

    task.frame_pointers = true;
    check_walk(task, {in(0) | exact, in(1) | guessed}, CCTRACE_ENDING_COMPLETE);

    task.frame_pointers = false;
    task.regs.reg[CCT_IP] = in(2);
    check_walk(task, {in(2) | exact}, CCTRACE_ENDING_NO_UNWIND_DATA);
}

TEST_CASE("a frame pointer is not blamed while the interrupted JIT code cannot be read")
{
    auto task = task_with({leaf, root}, {FakeTask::jit + 5, 0, 0, in(1), 0, 0x5ec2e7});
    const std::uint64_t useless = GENERATE(as<std::uint64_t>(), 0, 3, stack + 32);
    task.regs.reg[CCT_FP] = useless;
    check_walk(task, {in(0) | exact, FakeTask::jit + 5},
               useless == 0 ? CCTRACE_ENDING_NO_UNWIND_DATA : CCTRACE_ENDING_BAD_FRAME);

    task.regs.reg[CCT_IP] = FakeTask::jit;
    check_walk(task, {FakeTask::jit | exact}, CCTRACE_ENDING_UNREADABLE_PAGE);
    task.regs.reg[CCT_FP] = stack + 16;
    check_walk(task, {FakeTask::jit | exact, in(1) | guessed}, CCTRACE_ENDING_COMPLETE);
}

TEST_CASE("an interpreter's frames go inside the native frame that holds their anchor")
{
    constexpr __u64 f = CCTRACE_FRAME_INTERPRETED | 1;
    constexpr __u64 g = f + 1;
    // Function 0 is the loop, and 2 a part of it that lies elsewhere.
    const Rule wide = call_rule("", CCT_SP, 16);
    auto task = task_with({wide, leaf, wide, root}, {in(2), 0, in(1), in(0), 0, in(3)});
    task.regs.reg[CCT_IP] = in(1);
    const Frames native{in(1) | exact, in(2), in(1), in(0), in(3)};

    SECTION("whatever its code is")
    {
        task.interpreted = {stack + 8, f, g, stack + 32, g};
        check_walk(task, {in(1) | exact, f, g, in(2), in(1), g, in(0), in(3)},
                   CCTRACE_ENDING_COMPLETE);
        task.max_frames = 3;
        check_walk(task, {in(1) | exact, f, g}, CCTRACE_ENDING_DEPTH_LIMIT);
    }
    SECTION("but not if a frame of the loop has none")
    {
        task.interpreted = {stack + 8, f};
        check_walk(task, native, CCTRACE_ENDING_INTERPRETER);
    }
    SECTION("or if one is left over")
    {
        task.interpreted = {stack + 32, f, stack + 800, g};
        check_walk(task, native, CCTRACE_ENDING_INTERPRETER);
    }
}

TEST_CASE("the cache spares look-ups, and never answers for another map")
{
    auto task = task_with({leaf, root, root}, {in(1), in(2)});
    check_walk(task, {in(0) | exact, in(1)}, CCTRACE_ENDING_COMPLETE);
    task.window_words = task.look_ups = 0;
    task.walk(true);
    CHECK(task.look_ups == 0);

    task.map(piece_of({call_rule("", CCT_SP, 16), root, root}));
    check_walk(task, {in(0) | exact, in(2)}, CCTRACE_ENDING_COMPLETE);
}

TEST_CASE("random well-formed stacks are walked exactly")
{
    std::mt19937_64 random(1);
    for (int round = 0; round < 300; ++round) {
        // From the root inwards. A frame is based on rsp, rbp or rbx, and may reuse the others.
        const std::size_t depth = 1 + random() % 50;
        std::vector<Rule> functions(depth + 1, root);
        std::vector<std::uint64_t> words(depth * 12);
        std::ranges::generate(words, [&] { return in(random() % depth); });
        cct_user_regs regs{};
        auto top = words.size();

        for (auto function = depth; function-- > 0;) {
            const auto cfa = top;
            const auto below_cfa = [&] { return static_cast<std::int16_t>(8 * (cfa - top)); };
            words[--top] = in(function + 1);
            auto rule = leaf;
            for (const auto slot : {CCTRACE_SLOT_BP, CCTRACE_SLOT_BX}) {
                if (random() % 2)
                    continue;
                auto& reg = regs.reg[cct_slot_reg(slot)];
                words[--top] = std::exchange(reg, random());
                rule = rule.with_saved(slot, CCTRACE_SAVED_AT_CFA, -below_cfa());
                if (rule.cfa_reg == CCT_SP && random() % 3 == 0) {
                    reg = stack + 8 * top;
                    rule.cfa_reg = cct_slot_reg(slot);
                    rule.cfa_offset = below_cfa();
                }
            }
            top -= random() % 9;
            if (rule.cfa_reg == CCT_SP)
                rule.cfa_offset = below_cfa();
            functions[function] = rule;
        }

        auto task = task_with(functions, words);
        task.regs = regs;
        task.regs.reg[CCT_IP] = in(0);
        task.regs.reg[CCT_SP] = stack + 8 * top;
        Frames frames{in(0) | exact};
        for (std::size_t function = 1; function <= depth; ++function)
            frames.push_back(in(function));
        check_walk(task, frames, CCTRACE_ENDING_COMPLETE);
    }
}

TEST_CASE("on random rules and stacks the walk is bounded, and the cache changes nothing")
{
    std::mt19937_64 random(2);
    const auto any_word = [&] {
        return random() % 3   ? in(random() % 8)
               : random() % 8 ? stack + 8 * (random() % 64)
                              : random();
    };
    const auto any_rule = [&] {
        auto rule = call_rule("", random() % 3 ? CCT_SP : CCT_FP, 8 * (random() % 4));
        if (random() % 4 == 0)
            rule = rule.with_saved(random() % CCTRACE_NR_SLOTS,
                                   cctrace_saved_how(random() % CCTRACE_NR_SAVED_HOWS),
                                   -8 * (random() % 4), random() % CCT_IP);
        if (random() % 8 == 0)
            rule.flags = random() & CCTRACE_RULE_FLAGS;
        if (random() % 8 == 0)
            rule.kind = random() % CCTRACE_NR_RULE_KINDS;
        if (rule.kind == CCTRACE_RULE_PLAIN)
            rule.kind = CCTRACE_RULE_GENERAL;
        return rule;
    };

    std::size_t long_chains = 0;
    for (int round = 0; round < 1000; ++round) {
        std::vector<Rule> functions(8);
        std::ranges::generate(functions, any_rule);
        auto task = task_with(functions, std::vector<std::uint64_t>(64));
        for (int stacks = 0; stacks < 10; ++stacks) {
            std::ranges::generate(task.words, any_word);
            std::ranges::generate(task.regs.reg, any_word);
            task.regs.reg[CCT_SP] = stack + 8 * (random() % 8);
            task.look_ups = task.window_words = 0;
            const auto chain = task.walk(false);
            REQUIRE(task.look_ups <= 3 * task.max_frames + 1);
            for (const auto frame : chain.frames)
                REQUIRE((frame & CCTRACE_FRAME_PAYLOAD) - FakeTask::text < CCTRACE_PIECE_SIZE);
            check_walk(task, chain.frames, chain.ending);
            long_chains += chain.frames.size() > 3;
        }
    }
    CHECK(long_chains > 100);
}

TEST_CASE("a piece gives each byte its rule")
{
    std::mt19937_64 random(3);
    const std::uint64_t longest = GENERATE(1, 40, 3000);
    RuleMap map({0, CCTRACE_PIECE_SIZE});
    for (std::uint64_t start = 0; start < CCTRACE_PIECE_SIZE; start += 1 + random() % longest)
        map.set({start, start + longest}, call_rule("", CCT_SP, 8 + 8 * (random() % 500)));

    const auto bytes = map.encode(registers);
    REQUIRE(is_valid(bytes));
    const auto* piece = reinterpret_cast<const cctrace_piece*>(bytes.data());
    std::size_t wrong = 0;
    for (std::uint64_t offset = 0; offset < CCTRACE_PIECE_SIZE; ++offset)
        wrong += cct_piece_rule(piece, offset)->cfa_offset != map.at(offset).cfa_offset;
    CHECK(wrong == 0);
}

TEST_CASE("more rules than a piece holds cost only the rules that do not fit")
{
    RuleMap map({0, CCTRACE_PIECE_SIZE});
    for (std::int32_t start = 0; start < std::int32_t{CCTRACE_PIECE_SIZE}; ++start)
        map.set({std::uint64_t(start), std::uint64_t(start) + 1}, call_rule("", CCT_SP, 8 + start));
    CHECK(is_valid(map.encode(registers)));
    CHECK(map.at(1000).cfa_offset == 1008);
    CHECK(map.at(CCTRACE_PIECE_SIZE - 1).kind == CCTRACE_RULE_UNSUPPORTED);
}

TEST_CASE("the validator refuses each kind of bad piece")
{
    const auto good = piece_of({leaf, framed, root});
    const auto refuses = [&](auto spoil) {
        auto bytes = good;
        auto& piece = *reinterpret_cast<cctrace_piece*>(bytes.data());
        auto* rows = const_cast<cctrace_row*>(cct_piece_rows(&piece));
        spoil(piece, rows, const_cast<cctrace_rule&>(*cct_piece_rule(&piece, 0)));
        return !is_valid(bytes);
    };
#define REFUSES(change)                                                                            \
    CHECK(refuses([]([[maybe_unused]] auto& piece, [[maybe_unused]] auto* rows,                    \
                     [[maybe_unused]] auto& rule) { change; }))
    REFUSES(++piece.version);
    REFUSES(++piece.nr_rows);
    REFUSES(piece.nr_rows += 1U << 30);
    REFUSES(piece.nr_rules += 1U << 28);
    REFUSES(++piece.bucket[CCTRACE_NR_BUCKETS]);
    REFUSES(piece.reserved[8] = 1);
    REFUSES(rows[0].start = 1);
    REFUSES(rows[2].start = rows[1].start);
    REFUSES(rows[1].rule = piece.nr_rules);
    REFUSES(rule.kind = CCTRACE_NR_RULE_KINDS);
    REFUSES(rule.cfa_offset = 0);
    REFUSES(rule.cfa_index = CCT_IP);
    REFUSES(rule.saved[CCTRACE_SLOT_R15].how = CCTRACE_NR_SAVED_HOWS);
    REFUSES(rule.saved[CCTRACE_SLOT_R15].reg = CCT_IP);
    REFUSES((rule.kind = CCTRACE_RULE_GENERAL, rule.cfa_reg = CCT_IP));
    REFUSES((rule.kind = CCTRACE_RULE_GENERAL, rule.flags = 0x80));
#undef REFUSES

    CHECK(is_valid(good));
    for (auto end = good.begin(); end != good.end(); ++end)
        REQUIRE_FALSE(is_valid({good.begin(), end}));
}
