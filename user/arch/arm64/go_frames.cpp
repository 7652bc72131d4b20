// SPDX-License-Identifier: GPL-2.0-only
//
// A Go function that has a frame keeps its return address at the bottom of it, and its caller's
// x29 in the word below that. No other register outlasts a call.
#include "arch/arm64/known_code.hpp"

#include <algorithm>
#include <string>

namespace cctrace::arm64 {
namespace {

using Flow = Instruction::Flow;
using Move = Instruction::Move;

constexpr auto origin = "Go's table of functions";

/// `bottom` is the place of the frame's lowest word, from `base`.
Rule frame_rule(Register base, std::int16_t bottom, std::int32_t size, bool has_saved_fp)
{
    const auto at = [&](const Rule& rule, cctrace_slot slot, std::int16_t offset) {
        return size < INT16_MAX - 8
                   ? rule.with_saved(slot, CCTRACE_SAVED_AT_CFA, std::int16_t(offset - size))
                   : rule.with_saved(slot, CCTRACE_SAVED_AT_REG, std::int16_t(bottom + offset),
                                     base);
    };
    const Rule rule = at(call_rule(origin, base, bottom + size), CCTRACE_SLOT_IP, 0);
    return without_saved_registers(has_saved_fp ? at(rule, CCTRACE_SLOT_FP, -8) : rule);
}

/// Writes the rules of one function.
class GoFunction {
public:
    GoFunction(const GoTable& table, const GoTable::Function& function, CodeWindow& code)
        : table_(table), function_(function), code_(code), name_(table.short_name(function))
    {
    }

    void fill()
    {
        // The runtime stops at a signal handler only because it cannot read the kernel's frame.
        if ((function_.outermost && name_ != "runtime.sigtramp") || name_ == "_rt0_arm64_linux")
            return code_.rules.set(function_.code, Rule::of_kind(CCTRACE_RULE_ROOT, origin));
        if (name_ == "main")
            return fill_main();
        if (const char* why = leaves_for_good())
            return code_.rules.set(function_.code, Rule::of_kind(CCTRACE_RULE_STACK_SWITCH, why));

        table_.for_each_frame_size(function_, code_.rules.window().end,
                                   [&](Range run, std::int32_t size) { fill_run(run, size); });
        if (name_ == "runtime.mcall")
            correct_mcall();
        else if (size_ != 0 && !fp_set_at_)
            read_own_frame();
        else if (name_ == "runtime.clone")
            correct_clone();
        else if (function_.writes_sp)
            correct_after_switch();
    }

private:
    [[nodiscard]] const char* leaves_for_good() const
    {
        if (name_.starts_with("runtime.morestack"))
            return "Go is growing a goroutine's stack, or preempting it";
        return name_ == "gogo" ? "Go is between two goroutines" : nullptr;
    }

    /// A signal handler makes it look as if the interrupted instruction had called these, after
    /// pushing its link register.
    [[nodiscard]] Rule with_interruption(Rule rule) const
    {
        if (name_ != "runtime.asyncPreempt" && name_ != "runtime.sigpanic")
            return rule;
        return rule.with_flags(CCTRACE_RULE_INTERRUPTS)
            .with_saved(CCTRACE_SLOT_SP, CCTRACE_SAVED_IS_CFA, 16)
            .with_saved(CCTRACE_SLOT_LR, CCTRACE_SAVED_AT_CFA, 0);
    }

    void fill_run(Range run, std::int32_t size)
    {
        // The last instruction of asyncPreempt(), which has popped what the handler pushed.
        if (size < 0)
            return code_.rules.fill(run,
                                    call_rule(origin)
                                        .with_flags(CCTRACE_RULE_INTERRUPTS)
                                        .with_saved(CCTRACE_SLOT_IP, CCTRACE_SAVED_IS_REG, 0, x27)
                                        .with_saved(CCTRACE_SLOT_LR, CCTRACE_SAVED_SAME));
        if (size == 0)
            return code_.rules.fill(run, with_interruption(call_rule(origin)));
        if (size_ == 0) {
            size_ = size;
            fp_set_at_ = end_of_prologue(run.start);
            code_.rules.fill({run.start, fp_set_at_.value_or(run.start)},
                             with_interruption(frame_rule(sp, 0, size, false)));
        }
        // Assembly that calls C first moves sp below its frame, and the size counts that too.
        const auto below = static_cast<std::int16_t>(std::clamp(size - size_, 0, INT16_MAX));
        code_.rules.fill(
            run, with_interruption(frame_rule(sp, below, size - below, fp_set_at_.has_value())));
    }

    /// Just after `sub x29, sp, #8`. `address` is where the frame first has a size; it may lie
    /// before the window.
    [[nodiscard]] std::optional<std::uint64_t> end_of_prologue(std::uint64_t address) const
    {
        const auto bytes = table_.file().copy_some(address, 3 * instruction_size);
        for (std::size_t at = 0; const auto one = decode(ByteView(bytes).subspan(at), 0);) {
            at += instruction_size;
            if (one->move == Move::assign && one->reg == fp && one->base == sp)
                return address + at;
        }
        return std::nullopt;
    }

    void for_each_instruction(const auto& visit) const
    {
        const Range range = function_.code.within(code_.rules.window());
        for (auto address = range.start; address < range.end; address += instruction_size) {
            if (const auto instruction = instruction_at(code_, address))
                visit(Range{address, address + instruction_size}, *instruction);
        }
    }

    /// main() has no frame, so its caller is known only until it calls the runtime.
    void fill_main()
    {
        code_.rules.set(function_.code, Rule::of_kind(CCTRACE_RULE_ROOT, origin));
        for_each_instruction([&](Range bytes, const Instruction& instruction) {
            if (instruction.flow == Flow::call)
                code_.rules.set({function_.code.start, bytes.start + 1}, call_rule(origin));
        });
    }

    /// Assembly that C calls, such as crosscall2(), lays its frame out for itself.
    void read_own_frame()
    {
        code_.rules.set(function_.code, Rule{});
        CodeReader(code_).read_function(function_.code.start, "the instructions of Go's assembly");
    }

    /// The child is on its own stack from the system call on, and then branches away.
    void correct_clone()
    {
        bool has_cloned = false;
        bool has_parted = false;
        for_each_instruction([&](Range bytes, const Instruction& instruction) {
            if (has_parted || !(has_cloned || instruction.is_system_call()))
                return;
            bytes.start += std::exchange(has_cloned, true) ? 0 : instruction_size - 1;
            code_.rules.set(bytes, code_.rules.at(bytes.start).with_flags(CCTRACE_RULE_CLONE));
            has_parted = instruction.flow == Flow::branch;
            if (has_parted)
                code_.rules.set(function_.code.within({instruction.target, function_.code.end}),
                                Rule::of_kind(CCTRACE_RULE_ROOT, "the start of a thread"));
        });
    }

    /// mcall() leaves its goroutine for good, and runs the scheduler on the thread's own stack,
    /// just below the frame of mstart0(). A callback from C moves that place, so it is a guess.
    void correct_mcall()
    {
        std::int32_t frame = 0;
        if (const auto start = table_.find("runtime.mstart0"))
            table_.for_each_frame_size(*start, start->code.end, [&](Range, std::int32_t size) {
                frame = std::max(frame, size);
            });
        std::optional<std::int16_t> pushed;
        bool has_link = true;
        for_each_instruction([&](Range bytes, const Instruction& instruction) {
            if (pushed && frame != 0)
                code_.rules.set(
                    bytes, frame_rule(sp, *pushed, frame, true).with_flags(CCTRACE_RULE_GUESS));
            else if (pushed || !has_link || instruction.flow == Flow::call)
                code_.rules.set(bytes, Rule::of_kind(CCTRACE_RULE_STACK_SWITCH,
                                                     "Go has entered its scheduler"));
            has_link &= instruction.flow != Flow::call;
            if (instruction.writes(sp))
                pushed =
                    static_cast<std::int16_t>(instruction.base == sp ? -instruction.offset : 0);
        });
    }

    /// asmcgocall() keeps the goroutine at sp, and that its own sp in its eighth word. A callback
    /// from C can change that, so it is a guess.
    [[nodiscard]] Rule rule_in_c() const
    {
        Rule rule = frame_rule(sp, 0, size_, true)
                        .with_flags(CCTRACE_RULE_LOAD_CFA | CCTRACE_RULE_LOAD_AGAIN |
                                    CCTRACE_RULE_NEW_STACK | CCTRACE_RULE_GUESS);
        rule.cfa_link = 7;
        rule.cfa_addend = std::exchange(rule.cfa_offset, 0);
        return rule;
    }

    /// Frame sizes hold up to the switch of stacks, and again in an epilogue. In between, only x29
    /// leads back, and older runtimes give that up too.
    void correct_after_switch()
    {
        const Rule unknown =
            Rule::of_kind(CCTRACE_RULE_STACK_SWITCH, "Go is on its thread's own stack");
        constexpr std::uint32_t saves_goroutine = 0xf90003e4; // str x4, [sp]
        const Rule by_fp = frame_rule(fp, 8, size_, true).with_flags(CCTRACE_RULE_NEW_STACK);
        Rule without_fp = unknown;
        bool has_switched = false;
        bool has_fp = fp_set_at_.has_value();
        for_each_instruction([&](Range bytes, const Instruction& instruction) {
            const bool is_from_sp = instruction.base == sp;
            const bool restores = instruction.move == Move::load && is_from_sp &&
                                  instruction.offset == -8 && instruction.reg == fp;
            if (has_switched && !restores)
                code_.rules.set(bytes, has_fp ? by_fp : without_fp);
            if (name_ == "runtime.asmcgocall" && instruction.word == saves_goroutine)
                without_fp = rule_in_c();
            else if (instruction.writes(sp))
                without_fp = unknown;
            if (restores || !instruction.falls_through()) {
                has_switched &= !restores && instruction.flow != Flow::ret;
                has_fp = has_switched ? has_fp : fp_set_at_.has_value();
            } else if (bytes.start >= fp_set_at_.value_or(0)) {
                has_switched |= instruction.writes(sp) && !is_from_sp;
                has_fp &= !instruction.writes(fp);
            }
        });
    }

    const GoTable& table_;
    const GoTable::Function& function_;
    CodeWindow& code_;
    std::string name_;
    std::int32_t size_ = 0;
    std::optional<std::uint64_t> fp_set_at_;
};

} // namespace

void fill_go_function(const GoTable& table, const GoTable::Function& function, CodeWindow& code)
{
    GoFunction(table, function, code).fill();
}

} // namespace cctrace::arm64
