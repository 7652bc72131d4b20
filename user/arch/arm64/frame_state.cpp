// SPDX-License-Identifier: GPL-2.0-only
#include "arch/arm64/frame_state.hpp"

namespace cctrace::arm64 {

using Move = Instruction::Move;

FrameState::Depth FrameState::depth_of(std::uint8_t base, std::int32_t offset) const
{
    constexpr std::int32_t deepest = 1 << 28;
    const Depth depth = base == sp ? sp_depth_ : base == anchor_ ? anchor_depth_ : std::nullopt;
    return depth && std::abs(*depth) < deepest ? Depth(*depth - offset) : std::nullopt;
}

void FrameState::follow(const Instruction& instruction, Depth accessed, std::uint8_t reg,
                        Kept& kept)
{
    Depth place;
    if (accessed && instruction.move != Move::assign &&
        (instruction.reg == reg || instruction.second == reg))
        place = *accessed - (instruction.reg == reg ? 0 : 8);

    if (instruction.move == Move::store && kept.is_intact && !kept.slot && place > 0 &&
        place <= INT16_MAX)
        kept.slot = place;
    if (instruction.writes(reg) || (instruction.base == reg && instruction.base_step != 0))
        kept.is_intact = instruction.move == Move::load && place && place == kept.slot;
}

bool FrameState::apply(const Instruction& instruction)
{
    const Depth accessed = depth_of(instruction.base, instruction.offset);
    const Depth stepped = depth_of(instruction.base, instruction.base_step);
    // A second prologue: the call before it did not return.
    if (instruction.move == Move::store && instruction.reg == fp && instruction.second == lr &&
        !link_.is_intact)
        return false;
    follow(instruction, accessed, lr, link_);
    follow(instruction, accessed, fp, fp_);

    if (instruction.move == Move::assign && accessed && instruction.reg != sp &&
        (instruction.reg == fp || !anchor_depth_))
        anchor_ = instruction.reg;
    if (instruction.flow == Instruction::Flow::call && anchor_ != fp)
        anchor_depth_.reset();
    for (const auto& [reg, depth] :
         {std::pair(std::uint8_t{sp}, &sp_depth_), {anchor_, &anchor_depth_}}) {
        if (instruction.writes(reg))
            *depth = instruction.move == Move::assign ? accessed : std::nullopt;
        else if (instruction.base == reg)
            *depth = stepped;
    }
    // What lies below sp can be overwritten at any time.
    for (Kept* kept : {&link_, &fp_}) {
        if (sp_depth_ && kept->slot > sp_depth_)
            kept->slot.reset();
    }
    return (sp_depth_ ? *sp_depth_ >= 0 : anchor_depth_.has_value()) &&
           (link_.is_intact || link_.slot);
}

bool FrameState::fits(const Rule& rule) const
{
    const Depth depth = depth_of(rule.cfa_reg, 0);
    return rule.kind != CCTRACE_RULE_GENERAL || !depth || depth == rule.cfa_offset;
}

Rule FrameState::to_rule(const char* note) const
{
    Rule rule = sp_depth_ ? call_rule(note, sp, *sp_depth_)
                          : call_rule(note, anchor_, anchor_depth_.value_or(0));
    for (const auto& [slot, kept] : {std::pair(CCTRACE_SLOT_IP, link_), {CCTRACE_SLOT_FP, fp_}}) {
        if (kept.slot)
            rule =
                rule.with_saved(slot, CCTRACE_SAVED_AT_CFA, static_cast<std::int16_t>(-*kept.slot));
        else if (!kept.is_intact)
            rule = rule.with_saved(slot, CCTRACE_SAVED_LOST);
    }
    return is_as_at_entry() ? rule : without_saved_registers(rule);
}

} // namespace cctrace::arm64
