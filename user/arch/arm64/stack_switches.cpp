// SPDX-License-Identifier: GPL-2.0-only
//
// Code that leaves for another frame than its caller's. Its unwind data is missing or false.
#include "arch/arm64/known_code.hpp"

namespace cctrace::arm64 {
namespace {

using Flow = Instruction::Flow;

/// Gives each instruction from `address` to the first that does not fall through the rule
/// `choose(instruction)`.
void set_along(CodeWindow& code, std::uint64_t address, const auto& choose)
{
    constexpr int most_instructions = 64;
    for (int count = 0; count < most_instructions; ++count, address += instruction_size) {
        const auto instruction = instruction_at(code, address);
        if (!instruction)
            return;
        code.rules.set({address, address + instruction_size}, choose(*instruction));
        if (!instruction->falls_through())
            return;
    }
}

void plant_root(CodeWindow& code, std::uint64_t start, std::uint64_t end, const char* note)
{
    code.rules.set({start, end}, Rule::of_kind(CCTRACE_RULE_ROOT, note));
    code.rules.set(byte_before(start), code.rules.at(start - 1).with_flags(CCTRACE_RULE_PLANTED));
}

/// The code goes on at the address in `reg`, with its other registers as they are.
Rule resuming_at(std::uint8_t reg, const char* note)
{
    return call_rule(note)
        .with_flags(CCTRACE_RULE_INTERRUPTS)
        .with_saved(CCTRACE_SLOT_IP, CCTRACE_SAVED_IS_REG, 0, reg)
        .with_saved(CCTRACE_SLOT_LR, CCTRACE_SAVED_SAME);
}

/// The data of setcontext() takes the address of the context for its stack pointer.
void correct_setcontext(CodeWindow& code, std::uint64_t start)
{
    constexpr auto note = "setcontext";
    Rule entered = call_rule(note, x0).with_flags(CCTRACE_RULE_INTERRUPTS | CCTRACE_RULE_NEW_STACK);
    for (unsigned slot = 0; slot < CCTRACE_NR_SLOTS; ++slot)
        entered = entered.with_saved(slot, CCTRACE_SAVED_AT_CFA,
                                     ucontext_offset(registers.of_slot.at(slot)));
    entered.lost = UINT16_MAX;
    set_along(code, start, [&](const Instruction& one) {
        return one.falls_through() ? entered : resuming_at(one.base, note);
    });
}

/// swapcontext() saves its return address as x1, and has the context go on at a few instructions of
/// its own, which return there. `start` is the adr that puts those in x30.
void correct_swapcontext(CodeWindow& code, std::uint64_t start)
{
    constexpr auto note = "swapcontext";
    const auto first = instruction_at(code, start).value_or(Instruction{});
    if ((first.word & 0xff00001f) != 0x1000001e)
        return;
    const auto returning_by = [&](cctrace_saved_how how, std::int16_t offset, std::uint8_t reg) {
        return call_rule(note).with_saved(CCTRACE_SLOT_IP, how, offset, reg);
    };
    Rule rule = returning_by(CCTRACE_SAVED_AT_REG, ucontext_offset(1), x0);
    set_along(code, start, [&](const Instruction& one) {
        return one.writes(x0)
                   ? std::exchange(rule, Rule::of_kind(CCTRACE_RULE_STACK_SWITCH,
                                                       "swapcontext is between two frames"))
                   : rule;
    });
    const std::uint64_t resumes = start + instruction_size * signed_bits(first.word, 5, 19);
    set_along(code, resumes,
              [&](const Instruction&) { return returning_by(CCTRACE_SAVED_IS_REG, 0, 1); });
}

/// That of longjmp() does likewise, and overlooks that the buffer's pointers are encrypted.
void correct_longjmp(CodeWindow& code, std::uint64_t start)
{
    bool has_arrived = false;
    set_along(code, start, [&](const Instruction& one) {
        return std::exchange(has_arrived, has_arrived || one.writes(sp))
                   ? call_rule("longjmp")
                   : Rule::of_kind(CCTRACE_RULE_STACK_SWITCH, "longjmp is between two frames");
    });
}

void correct_glibc(CodeWindow& code)
{
    static const Pattern loads_context = "12 cc 54 a9";            // ldp x18, x19, [x0, #328]
    static const Pattern loads_buffer = "13 50 40 a9 15 58 41 a9"; // ldp x19, x20, [x0]; ldp
    static const Pattern saves_context = "1f f8 0b a9";            // stp xzr, x30, [x0, #184]
    // mov x0, x19; cbnz x0, setcontext; b exit
    static const Pattern ends_context = "e0 03 13 aa ?? ?? ?? b5";

    for (const auto start : find_code(code, loads_context)) {
        if (code.rules.at(start).kind == CCTRACE_RULE_GENERAL && code.rules.at(start).cfa_reg == x0)
            correct_setcontext(code, start);
    }
    for (const auto start : find_code(code, loads_buffer)) {
        if (code.rules.at(start).kind == CCTRACE_RULE_GENERAL && code.rules.at(start).cfa_reg == x0)
            correct_longjmp(code, start);
    }
    for (const auto start : find_code(code, saves_context))
        correct_swapcontext(code, start + instruction_size);
    for (const auto start : find_code(code, ends_context)) {
        const auto end = start + ends_context.size() + instruction_size;
        const Rule& rule = code.rules.at(start);
        if (instruction_at(code, start - instruction_size).value_or(Instruction{}).is_hint() &&
            (rule == call_rule(rule.note) || rule.kind == CCTRACE_RULE_ROOT))
            plant_root(code, start - instruction_size, end, "the end of a context");
    }
}

/// A switch saves registers in a frame, and loads them from the same frame on the other stack.
void correct_boost_context(CodeWindow& code)
{
    // sub sp, sp, #0xb0; stp d8, d9, [sp]; stp d10, d11, [sp, #16]
    static const Pattern switches = "ff c3 02 d1 e8 27 00 6d ea 2f 01 6d";
    // The end of make_fcontext: str x1, [x0, #152]; ret; finish: mov x0, #0; bl _exit
    static const Pattern finishes = "01 4c 00 f9 c0 03 5f d6 00 00 80 d2 ?? ?? ?? ??";
    constexpr auto note = "Boost.Context";
    const Rule leaving = without_saved_registers(call_rule(note, sp, 0xb0));
    const Rule entering = leaving.with_flags(CCTRACE_RULE_INTERRUPTS)
                              .with_saved(CCTRACE_SLOT_IP, CCTRACE_SAVED_AT_CFA, -16)
                              .with_saved(CCTRACE_SLOT_LR, CCTRACE_SAVED_AT_CFA, -24)
                              .with_saved(CCTRACE_SLOT_FP, CCTRACE_SAVED_AT_CFA, -32);

    for (const auto start : find_code(code, switches)) {
        const std::array stages{call_rule(note), leaving, entering};
        std::size_t stage = 0;
        set_along(code, start, [&](const Instruction& one) {
            const std::size_t now = std::exchange(stage, stage + (one.writes(sp) ? 1 : 0));
            return now < stages.size() ? stages.at(now) : resuming_at(one.base, note);
        });
    }
    for (const auto start : find_code(code, finishes)) {
        code.rules.fill({start - 4 * instruction_size, start + 8}, call_rule(note));
        plant_root(code, start + 8, start + finishes.size(), "the end of a fiber");
    }
}

/// libgcc writes a handler's registers over those that its own frame has saved, and then returns.
void correct_exception_returns(CodeWindow& code)
{
    static const Pattern leaves = "ff 63 ?? 8b c0 03 5f d6"; // add sp, sp, xN; ret
    static const Pattern replaces = "a1 07 00 f9";           // str x1, [x29, #8]
    constexpr std::uint64_t reach = 24 * instruction_size;
    const auto rule = Rule::of_kind(CCTRACE_RULE_NONE, "an exception is replacing this frame");
    const auto start_of_block = [&](std::uint64_t end) {
        auto start = end;
        for (; end - start < reach; start -= instruction_size) {
            const auto before = instruction_at(code, start - instruction_size);
            if (!before || (before->flow != Flow::next && before->flow != Flow::call))
                break;
        }
        return start;
    };

    const std::vector<std::uint64_t> ends = find_code(code, leaves);
    for (const auto store : ends.empty() ? ends : find_code(code, replaces)) {
        const auto next = instruction_at(code, store + instruction_size).value_or(Instruction{});
        const auto epilogue = next.flow == Flow::jump ? next.target : store;
        if (const auto end = std::ranges::lower_bound(ends, epilogue);
            end != ends.end() && *end - epilogue < reach) {
            code.rules.set({start_of_block(store), store + 2 * instruction_size}, rule);
            code.rules.set({epilogue, *end + instruction_size}, rule);
        }
    }
}

} // namespace

void correct_stack_switches(CodeWindow& code)
{
    correct_glibc(code);
    correct_boost_context(code);
    correct_exception_returns(code);
}

} // namespace cctrace::arm64
