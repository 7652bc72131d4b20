// SPDX-License-Identifier: GPL-2.0-only
#include "arch/x86/known_code.hpp"

#include "arch/x86/instruction.hpp"

#include <string>
#include <utility>

namespace cctrace::x86 {

namespace {

constexpr auto origin = "Go's table of functions";

/// Go keeps no register across a call but rbp, which a frame saves just below its return address.
Rule go_rule(Register base, std::int32_t offset, bool rbp_saved)
{
    auto rule = call_rule(origin, base, offset);
    for (unsigned slot = CCTRACE_SLOT_BX; slot < CCTRACE_NR_SLOTS; ++slot)
        rule = rule.with_saved(slot, CCTRACE_SAVED_LOST);
    return rbp_saved ? rule.with_saved(CCTRACE_SLOT_BP, CCTRACE_SAVED_AT_CFA, -16) : rule;
}

bool moves_rsp_freely(const Instruction& instruction)
{
    using Move = Instruction::Move;
    return instruction.clobbered & 1U << rsp ||
           (instruction.reg == rsp && instruction.move == Move::load) ||
           (instruction.reg == rsp && instruction.move == Move::assign && instruction.base != rsp);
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
        table_.for_each_frame_size(function_, code_.rules.window().end,
                                   [&](Range run, std::int32_t size) { fill_run(run, size); });
        // The runtime stops at a signal handler only because it cannot read the kernel's frame.
        if ((function_.outermost && name_ != "runtime.sigtramp") || is_entry_point())
            code_.rules.set(function_.code, Rule::of_kind(CCTRACE_RULE_ROOT, origin));
        else if (function_.writes_sp)
            correct_after_switch();
        if (name_ == "runtime.clone")
            mark_clone();
    }

private:
    [[nodiscard]] bool is_entry_point() const
    {
        return name_ == "_rt0_amd64" || name_ == "_rt0_amd64_linux";
    }

    /// A signal handler makes it look as if the interrupted instruction had called these.
    [[nodiscard]] bool is_injected() const
    {
        return name_ == "runtime.asyncPreempt" || name_ == "runtime.sigpanic0" ||
               name_ == "runtime.sigpanic";
    }

    void fill_run(Range run, std::int32_t size)
    {
        const auto fill = [&](Range range, bool rbp_saved) {
            code_.rules.fill(range, go_rule(rsp, size + 8, rbp_saved)
                                        .with_flags(is_injected() ? CCTRACE_RULE_INTERRUPTS : 0));
        };
        if (size > 0 && !std::exchange(past_prologue_, true)) {
            const auto saved_at = end_of_rbp_save(run.start, size);
            has_frame_pointer_ = saved_at.has_value();
            fill({run.start, saved_at.value_or(run.start)}, false);
        }
        fill(run, size > 0 && has_frame_pointer_);
    }

    /// A prologue pushes rbp, or makes the frame and then stores it. `address` is where the frame
    /// first has a size; it may lie before the window.
    std::optional<std::uint64_t> end_of_rbp_save(std::uint64_t address, std::int32_t size)
    {
        constexpr std::uint8_t push_rbp = 0x55;
        const auto bytes = table_.file().copy_some(address - 1, 16);
        ByteCursor cursor(bytes);
        if (cursor.read<std::uint8_t>() == push_rbp && size == 8)
            return address;
        const auto store = decode(cursor.rest(), address).value_or(Instruction{});
        if (store.move == Instruction::Move::store && store.reg == rbp && store.base == rsp &&
            store.offset == size - 8)
            return address + store.length;
        return std::nullopt;
    }

    /// mcall() leaves its goroutine for good, and runs the scheduler on the thread's own stack,
    /// just below the frame of mstart0(). A callback from C moves that place, so it is a guess.
    [[nodiscard]] Rule rule_in_scheduler() const
    {
        const auto start = table_.find("runtime.mstart0");
        std::int32_t frame = 0;
        if (start)
            table_.for_each_frame_size(*start, start->code.end, [&](Range, std::int32_t size) {
                frame = std::max(frame, size);
            });
        if (frame == 0 || frame > INT16_MAX)
            return Rule::of_kind(CCTRACE_RULE_STACK_SWITCH, "Go has entered its scheduler");
        return go_rule(rsp, frame + 8, true).with_flags(CCTRACE_RULE_GUESS);
    }

    [[nodiscard]] Rule rule_after_switch() const
    {
        if (name_ == "runtime.mcall")
            return rule_in_scheduler();
        if (name_ == "runtime.clone")
            return Rule::of_kind(CCTRACE_RULE_ROOT, "the start of a thread");
        if (name_ == "runtime.morestack")
            return Rule::of_kind(CCTRACE_RULE_STACK_SWITCH,
                                 "Go is growing a goroutine's stack, or preempting it");
        if (name_ == "gogo")
            return Rule::of_kind(CCTRACE_RULE_STACK_SWITCH, "Go is between two goroutines");
        const auto rule = has_frame_pointer_
                              ? go_rule(rbp, 16, true)
                              : Rule::of_kind(CCTRACE_RULE_FRAME_POINTER, "Go has switched stacks");
        return rule.with_flags(CCTRACE_RULE_NEW_STACK);
    }

    /// The child is on its own stack from the system call on, before the code says so.
    void mark_clone()
    {
        bool has_cloned = false;
        for (auto address = function_.code.start; address < function_.code.end;) {
            const auto instruction = instruction_at(code_, address);
            if (!instruction)
                break;
            has_cloned |= code_.has(address, "0f 05");
            const Range bytes{address, address + instruction->length};
            if (has_cloned)
                code_.rules.set(bytes, code_.rules.at(address).with_flags(CCTRACE_RULE_CLONE));
            if (has_cloned && moves_rsp_freely(*instruction))
                break;
            address = bytes.end;
        }
    }

    /// Frame sizes hold up to the switch of stacks, and again in an epilogue.
    void correct_after_switch()
    {
        using Move = Instruction::Move;
        auto rule = rule_after_switch();
        bool switched = false;
        bool in_epilogue = false;
        for (auto address = function_.code.start; address < function_.code.end;) {
            const auto instruction = instruction_at(code_, address);
            if (!instruction)
                break;
            const Range bytes{address, address + instruction->length};
            if (switched && !in_epilogue && instruction->flow != Instruction::Flow::ret)
                code_.rules.set(bytes, rule);
            if (switched && rule.kind == CCTRACE_RULE_GENERAL && rule.cfa_reg == rsp)
                rule.cfa_offset += instruction->pushed();
            switched |= moves_rsp_freely(*instruction);
            in_epilogue |= has_frame_pointer_ && instruction->reg == rbp &&
                           (instruction->move == Move::load || instruction->move == Move::pop);
            in_epilogue &= instruction->falls_through();
            address = bytes.end;
        }
    }

    const GoTable& table_;
    const GoTable::Function& function_;
    CodeWindow& code_;
    std::string name_;
    bool past_prologue_ = false;
    bool has_frame_pointer_ = false;
};

} // namespace

void fill_go_function(const GoTable& table, const GoTable::Function& function, CodeWindow& code)
{
    GoFunction(table, function, code).fill();
}

} // namespace cctrace::x86
