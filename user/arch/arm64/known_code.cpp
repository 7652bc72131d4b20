// SPDX-License-Identifier: GPL-2.0-only
//
// Code is known by its bytes: stripped and static programs have no names for it.
#include "arch/arm64/known_code.hpp"

namespace cctrace::arm64 {
namespace {

using Flow = Instruction::Flow;

/// The first instruction of a PLT: stp x16, x30, [sp, #-16]!
constexpr std::uint32_t push_x16_and_lr = 0xa9bf7bf0;

void add_flags(CodeWindow& code, Range range, std::uint8_t flags)
{
    code.rules.set(range, code.rules.at(range.start).with_flags(flags));
}

void correct_signal_returns(CodeWindow& code)
{
    static const Pattern form = "68 11 80 ?? 01 00 00 d4"; // mov x8, #SYS_rt_sigreturn; svc #0
    for (const auto start : find_code(code, form))
        code.rules.set({start - 1, start + form.size()},
                       Rule::of_kind(CCTRACE_RULE_SIGNAL, "the call of rt_sigreturn"));
}

/// Parent and child run the same instructions after clone(), until they test its result.
void correct_clones(CodeWindow& code)
{
    // svc #0; cmp x0, #0; b.eq child
    static const Pattern glibc = "01 00 00 d4 1f 00 00 f1 ?? ?? ?? 54";
    // svc #0; cbz x0, child; ret; child: ldp x1, x0, [sp], #16; blr x1; mov x8, #SYS_exit; svc #0
    static const Pattern musl = "01 00 00 d4 40 00 00 b4 c0 03 5f d6 e1 03 c1 a8 20 00 3f d6 "
                                "a8 0b 80 d2 01 00 00 d4";
    constexpr auto note = "the start of a thread";

    for (const auto start : find_code(code, glibc)) {
        const auto child = instruction_at(code, start + 8).value_or(Instruction{}).target;
        if (code.rules.at(child).kind == CCTRACE_RULE_ROOT)
            add_flags(code, {start + 3, start + glibc.size()}, CCTRACE_RULE_CLONE);
    }
    for (const auto start : find_code(code, musl)) {
        code.rules.set({start, start + 12}, call_rule(note));
        add_flags(code, {start + 3, start + 8}, CCTRACE_RULE_CLONE);
        code.rules.set({start + 12, start + musl.size()}, Rule::of_kind(CCTRACE_RULE_ROOT, note));
    }
}

/// glibc's lazy resolvers are entered with 16 bytes that the PLT has pushed. Their data leaves
/// those out of the frame, and has the return address above it.
void correct_resolvers(CodeWindow& code, CodeReader& reader)
{
    const auto is_false = [](const Rule& rule) {
        const cctrace_saved& ip = rule.saved[CCTRACE_SLOT_IP];
        return rule.cfa_reg == sp && ip.how == CCTRACE_SAVED_AT_CFA && ip.offset == 8;
    };
    std::vector<Range> resolvers;
    code.rules.for_each_run(code.rules.window(), [&](Range run, const Rule& rule) {
        if (is_false(rule) && !resolvers.empty() && resolvers.back().end == run.start)
            resolvers.back().end = run.end;
        else if (is_false(rule) && rule.cfa_offset == 0)
            resolvers.push_back(run);
    });

    FrameState entered;
    std::ignore = entered.apply(decode(push_x16_and_lr, 0));
    for (Range resolver : resolvers) {
        if (instruction_at(code, resolver.start - instruction_size)
                .value_or(Instruction{})
                .is_hint())
            resolver.start -= instruction_size;
        code.rules.set(resolver, Rule{});
        reader.read_function(resolver.start, "the instructions of the lazy resolver", entered);
    }
}

/// V8 calls C through a built-in that has no frame, and keeps its return address in its caller's.
void correct_v8_calls(CodeWindow& code)
{
    static const Pattern form =
        "fe 03 00 f9 40 01 3f d6 fe 03 40 f9"; // str x30, [sp]; blr x10; ldr
    for (const auto start : find_code(code, form))
        code.rules.fill({start + instruction_size, start + form.size()},
                        call_rule("V8's call of C", sp, 16)
                            .with_saved(CCTRACE_SLOT_IP, CCTRACE_SAVED_AT_CFA, -16));
}

/// Whether straight code at `address` only works out a target in x16 and x17, and jumps there. A
/// PLT's first entry, and that for TLS descriptors, also save two registers.
bool is_stub(const CodeWindow& code, std::uint64_t address)
{
    constexpr int longest = 8;
    constexpr std::uint32_t scratch = 3U << x16;
    std::uint32_t allowed = scratch;
    for (int count = 0; count < longest; ++count, address += instruction_size) {
        const auto instruction = instruction_at(code, address);
        if (!instruction || !code.rules.is_gap(address))
            return false;
        if (instruction->flow != Flow::next)
            return instruction->flow == Flow::jump && instruction->target == 0 && count != 0 &&
                   (allowed >> instruction->base & 1) != 0;
        if (instruction->word == 0xa9bf0fe2) // stp x2, x3, [sp, #-16]!
            allowed = 3U << 2;
        else if (instruction->word != push_x16_and_lr && !instruction->is_hint() &&
                 (instruction->written == 0 || (instruction->written & ~allowed) != 0))
            return false;
    }
    return false;
}

/// Against errata of the Cortex-A53, a linker moves one instruction away, and jumps there and back.
void read_moved_instruction(CodeWindow& code, std::uint64_t address)
{
    const auto back = instruction_at(code, address + instruction_size).value_or(Instruction{});
    const std::uint64_t home = back.target - instruction_size;
    if (back.flow != Flow::jump || code.rules.is_gap(home) ||
        instruction_at(code, home).value_or(Instruction{}).target != address)
        return;
    code.rules.fill({address, address + instruction_size}, Rule(code.rules.at(home)));
    code.rules.fill({address, address + 2 * instruction_size}, Rule(code.rules.at(back.target)));
}

} // namespace

void correct_known_code(CodeWindow& code, CodeReader& reader)
{
    correct_signal_returns(code);
    correct_clones(code);
    correct_resolvers(code, reader);
    correct_v8_calls(code);
}

void read_linker_stubs(CodeWindow& code, CodeReader& reader)
{
    for (const Range gap : code.uncovered()) {
        bool may_start = true;
        for (auto address = gap.start & -instruction_size; address < gap.end;
             address += instruction_size) {
            if (may_start && is_stub(code, address))
                reader.read_function(address, "a linker's stub");
            else if (may_start)
                read_moved_instruction(code, address);
            // A veneer can be followed by its constant, whose upper half is all zeroes or ones.
            const auto one = instruction_at(code, address).value_or(Instruction{});
            may_start = !one.falls_through() || one.is_hint() || one.word == UINT32_MAX;
        }
    }
}

} // namespace cctrace::arm64
