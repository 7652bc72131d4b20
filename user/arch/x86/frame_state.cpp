// SPDX-License-Identifier: GPL-2.0-only
#include "arch/x86/frame_state.hpp"

#include <algorithm>
#include <utility>

namespace cctrace::x86 {

namespace {

constexpr std::int64_t max_frame_bytes = 1 << 29;

} // namespace

FrameState::FrameState(std::int32_t pushed)
{
    for (unsigned slot = CCTRACE_SLOT_BP; slot < CCTRACE_NR_SLOTS; ++slot)
        regs_[registers.of_slot[slot]].source = registers.of_slot[slot];
    regs_[rsp] = {in_frame, -8 - pushed};
    saved_[CCTRACE_SLOT_IP] = -8;
}

std::optional<std::int32_t> FrameState::offset_in(unsigned reg) const
{
    return regs_[reg].source == in_frame ? std::optional(regs_[reg].offset) : std::nullopt;
}

FrameState::Value FrameState::sum(unsigned reg, std::int32_t offset) const
{
    if (reg == Instruction::no_register)
        return {};
    if (offset == 0)
        return regs_[reg];
    const auto total = std::int64_t{regs_[reg].offset} + offset;
    const auto source = regs_[reg].source;
    if ((source != in_frame && source != in_area) || std::abs(total) > max_frame_bytes)
        return {};
    return {source, static_cast<std::int32_t>(total)};
}

void FrameState::store(Value address, Value value)
{
    if (address.source == in_area && link_ && link_->place == address.offset)
        link_.reset();
    if (address.source == in_area && value.source == in_frame && !link_)
        link_ = {address.offset, value.offset};
    if (address.source != in_frame || address.offset >= 0)
        return;
    std::ranges::replace(saved_, address.offset, 0);
    for (unsigned slot = 0; slot < CCTRACE_NR_SLOTS; ++slot)
        if (value.source == registers.of_slot[slot] && saved_[slot] == 0)
            saved_[slot] = address.offset;
}

void FrameState::load(unsigned reg, Value address)
{
    if (reg == Instruction::no_register)
        return;
    regs_[reg] = {};
    if (address.source == in_area && link_ && link_->place == address.offset)
        regs_[reg] = {in_frame, link_->target};
    for (unsigned slot = 0; slot < CCTRACE_NR_SLOTS; ++slot)
        if (address.source == in_frame && address.offset < 0 && address.offset == saved_[slot])
            regs_[reg].source = registers.of_slot[slot];
}

void FrameState::pop(unsigned reg)
{
    const auto top = regs_[rsp];
    regs_[rsp] = sum(rsp, 8);
    load(reg, top);
}

void FrameState::start_area()
{
    std::ranges::replace_if(regs_, [](Value value) { return value.source == in_area; }, Value{});
    link_.reset();
    regs_[rsp] = {in_area, 0};
}

void FrameState::apply(const Instruction& instruction)
{
    using Move = Instruction::Move;
    const auto top = offset_in(rsp);
    const auto operand = sum(instruction.base, instruction.offset);

    switch (instruction.move) {
    case Move::push:
        store(sum(rsp, -8), sum(instruction.reg, 0));
        regs_[rsp] = sum(rsp, -8);
        break;
    case Move::pop:
        pop(instruction.reg);
        break;
    case Move::leave:
        regs_[rsp] = regs_[rbp];
        pop(rbp);
        break;
    case Move::assign:
        regs_[instruction.reg] = operand;
        break;
    case Move::load:
        load(instruction.reg, operand);
        break;
    case Move::store:
        store(operand, regs_[instruction.reg]);
        break;
    case Move::none:
        break;
    }
    for (unsigned reg = 0; reg < regs_.size(); ++reg)
        if (instruction.clobbered & 1U << reg)
            regs_[reg] = {};
    // After alloca(), another register may still be in the area that has the link.
    if (instruction.clobbered & 1U << rsp && (!link_ || base_register()))
        start_area();

    // What the stack has shrunk past is given up. What was put below it, in the red zone, is not.
    if (const auto now = offset_in(rsp); now && (!top || *now > *top))
        std::ranges::replace_if(saved_, [&](auto offset) { return offset < *now; }, 0);
}

void FrameState::meet(const FrameState& other)
{
    for (unsigned reg = 0; reg < regs_.size(); ++reg)
        if (regs_[reg] != other.regs_[reg])
            regs_[reg] = {};
    for (unsigned slot = 0; slot < saved_.size(); ++slot)
        if (saved_[slot] != other.saved_[slot])
            saved_[slot] = 0;
    if (link_ != other.link_)
        link_.reset();
}

std::optional<Register> FrameState::base_register() const
{
    // A frame pointer holds on paths that have not been seen, whatever they do to rsp.
    if (saved_[CCTRACE_SLOT_BP] != 0 && offset_in(rbp) == saved_[CCTRACE_SLOT_BP])
        return rbp;
    for (const auto reg :
         {rsp, rbp, rbx, r12, r13, r14, r15, rax, rdx, rcx, rsi, rdi, r8, r9, r10, r11})
        if (offset_in(reg))
            return reg;
    return std::nullopt;
}

cctrace_saved FrameState::place_of(unsigned slot) const
{
    const auto wanted = registers.of_slot[slot];
    if (saved_[slot] != 0 && std::in_range<__s16>(saved_[slot]))
        return {CCTRACE_SAVED_AT_CFA, 0, static_cast<__s16>(saved_[slot])};
    if (wanted != rip && regs_[wanted].source == wanted)
        return {CCTRACE_SAVED_SAME, 0, 0};
    for (std::size_t reg = 0; reg < regs_.size(); ++reg)
        if (regs_[reg].source == wanted)
            return {CCTRACE_SAVED_IS_REG, static_cast<__u8>(reg), 0};
    return {CCTRACE_SAVED_LOST, 0, 0};
}

std::optional<Rule> FrameState::frame_address(const char* note) const
{
    if (const auto base = base_register())
        return call_rule(note, *base, -regs_[*base].offset);
    for (const auto reg : {rbp, rsp, rbx}) {
        if (!link_ || regs_[reg].source != in_area)
            continue;
        auto rule = call_rule(note, reg, link_->place - regs_[reg].offset);
        rule.cfa_addend = -link_->target;
        return rule.with_flags(CCTRACE_RULE_LOAD_CFA);
    }
    return std::nullopt;
}

std::optional<Rule> FrameState::rule(const char* note) const
{
    const auto found = frame_address(note);
    if (!found || offset_in(rsp) > 0)
        return std::nullopt;
    Rule rule = *found;
    for (unsigned slot = 0; slot < CCTRACE_NR_SLOTS; ++slot)
        if (slot != CCTRACE_SLOT_SP)
            rule.saved[slot] = place_of(slot);
    if (rule.saved[CCTRACE_SLOT_IP].how == CCTRACE_SAVED_LOST)
        return std::nullopt;
    return rule;
}

} // namespace cctrace::x86
