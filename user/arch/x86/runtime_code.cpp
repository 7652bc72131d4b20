// SPDX-License-Identifier: GPL-2.0-only
// The code of runtimes and mitigations that keeps no ordinary frames.
#include "arch/x86/known_code.hpp"

namespace cctrace::x86 {
namespace {

using Flow = Instruction::Flow;

Rule deeper(Rule rule, std::int32_t bytes)
{
    if (rule.kind == CCTRACE_RULE_GENERAL && rule.cfa_reg == rsp)
        rule.cfa_offset += bytes;
    return rule;
}

/// Sets `rule` from `address` on, following rsp, until the code leaves or `stop(rule)` says so.
void set_along(CodeWindow& code, std::uint64_t address, Rule rule, auto stop)
{
    constexpr int most_instructions = 64;
    constexpr std::int32_t largest_step = 1 << 16;
    for (int count = 0; count < most_instructions; ++count) {
        const auto instruction = instruction_at(code, address);
        if (!instruction || std::abs(instruction->pushed()) > largest_step)
            return;
        code.rules.set({address, address + instruction->length}, rule);
        rule = deeper(rule, instruction->pushed());
        address += instruction->length;
        if (!instruction->falls_through() || stop(rule))
            return;
    }
}

void set_along(CodeWindow& code, std::uint64_t address, const Rule& rule)
{
    set_along(code, address, rule, [](const Rule&) { return false; });
}

/// Where the code goes on after a `ret` that follows `address` closely, or zero.
std::uint64_t after_return(const CodeWindow& code, std::uint64_t address)
{
    for (int count = 0; count < 2; ++count) {
        const auto instruction = instruction_at(code, address).value_or(Instruction{});
        address += instruction.length;
        if (instruction.flow == Flow::ret)
            return code.has(address, "cc") ? address + 1 : address;
    }
    return 0;
}

constexpr std::int32_t stg_frame = 16440;

/// All Haskell code of a thread runs in the one frame of StgRun(), which saves six registers.
Rule stg_rule(const char* note)
{
    auto rule = call_rule(note, rsp, stg_frame);
    std::int16_t offset = -56;
    for (const auto slot : {CCTRACE_SLOT_BX, CCTRACE_SLOT_BP, CCTRACE_SLOT_R12, CCTRACE_SLOT_R13,
                            CCTRACE_SLOT_R14, CCTRACE_SLOT_R15})
        rule = rule.with_saved(slot, CCTRACE_SAVED_AT_CFA, std::exchange(offset, offset + 8));
    return rule;
}

} // namespace

/// A retpoline calls into itself, and then overwrites or drops that return address. Compilers say
/// nothing of it, or say what holds only for a thunk of its own.
void correct_retpolines(CodeWindow& code)
{
    static const Pattern trap = "f3 90 0f ae e8"; // pause; lfence
    constexpr std::uint64_t call_size = 5;

    for (const auto loop : code.find_all(trap)) {
        const auto start = loop - call_size;
        const auto call = instruction_at(code, start).value_or(Instruction{});
        const auto end = call.target > loop ? after_return(code, call.target) : 0;
        if (call.flow != Flow::call || call.length != call_size || end == 0)
            continue;
        auto outer = code.rules.is_gap(start) ? call_rule("") : code.rules.at(start);
        if (outer.kind != CCTRACE_RULE_GENERAL)
            continue;
        outer.note = "a retpoline";

        // In line, a call is a jump over the retpoline to a call of it.
        const bool is_called = instruction_at(code, end).value_or(Instruction{}).target == start;
        if (is_called && code.rules.is_gap(start))
            continue;
        const auto stale = code.rules.at(call.target);
        for (auto address = end; is_called && code.rules.at(address) == stale; ++address)
            code.rules.set({address, address + 1}, outer);
        if (is_called)
            outer = deeper(outer, 8);
        code.rules.set({start, loop}, outer);
        code.rules.set({loop, call.target}, deeper(outer, 8));
        set_along(code, call.target, deeper(outer, 8));
    }
}

/// libffi's static trampolines hand their closure to the code behind them on the stack.
void correct_libffi(CodeWindow& code)
{
    // sub $8, %rsp; mov %r10, (%rsp); mov N(%rip), %r10; sub $8, %rsp
    static const Pattern trampoline = "48 83 ec 08 4c 89 14 24 4c 8b 15 ?? ?? ?? ?? 48 83 ec 08";
    // mov 8(%rsp), %r10; add $16, %rsp; jmp
    static const Pattern receiver = "4c 8b 54 24 08 48 83 c4 10 e9";
    constexpr auto note = "libffi's trampoline";

    for (const auto start : code.find_all(trampoline))
        set_along(code, with_endbr64(code, start), call_rule(note));
    for (const auto start : code.find_all(receiver))
        set_along(code, with_endbr64(code, start), call_rule(note, rsp, 24));
}

/// The FDE of GHC's StgRun() is true only for the jump in its middle.
void correct_stg_run(CodeWindow& code, CodeReader& reader)
{
    // sub $0x30, %rsp; mov %rsp, %rax; sub $0x4000, %rsp
    static const Pattern enter = "48 83 ec 30 48 89 e0 48 81 ec 00 40 00 00";
    // mov %rbx, %rax; add $0x4000, %rsp
    static const Pattern leave = "48 89 d8 48 81 c4 00 40 00 00 48 8b 1c 24";
    constexpr auto note = "GHC's StgRun";

    for (const auto start : code.find_all(enter)) {
        set_along(code, start, Rule{});
        reader.read_function({start, note});
    }
    for (const auto start : code.find_all(leave))
        set_along(code, start, stg_rule(note));
}

/// Haskell's own calls are on a stack of its own, so the C caller is no more than a guess.
void guess_haskell(CodeWindow& code, Range gap)
{
    // Jumps to the collector, and a return through the Haskell stack: jmp *N(%r13), jmp *(%rbp)
    static const Pattern signs[]{"41 ff 65 f0", "41 ff 65 f8", "ff 65 00"};
    // The stack is aligned for each call of C: sub $N, %rsp
    static const Pattern make_room = "48 83 ec";
    constexpr int enough = 3;

    int count = 0;
    for (auto address = gap.start; address < gap.end && count < enough; ++address)
        count += std::ranges::any_of(signs, [&](auto& sign) { return code.has(address, sign); });
    if (count < enough)
        return;

    const auto rule = stg_rule("code from GHC").with_flags(CCTRACE_RULE_GUESS);
    code.rules.fill(gap, rule);
    for (auto address = gap.start; address < gap.end; ++address) {
        if (code.has(address, make_room) && code.rules.at(address) == rule)
            set_along(code, address, rule, [](auto& now) { return now.cfa_offset <= stg_frame; });
    }
}

} // namespace cctrace::x86
