// SPDX-License-Identifier: GPL-2.0-only
#include "unwind/dwarf_row.hpp"

#include <algorithm>
#include <utility>

namespace cctrace {

namespace {

using State = DwarfColumn::State;

template <typename T>
bool fits(std::uint64_t value)
{
    return std::in_range<T>(static_cast<std::int64_t>(value));
}

bool has_odd_register(const Formula& value, const Registers& registers)
{
    return (value.base >= registers.ip() && value.base < Formula::constant) ||
           value.index >= registers.ip();
}

cctrace_saved to_saved(const DwarfRow& row, std::uint8_t reg, const Registers& registers)
{
    const bool is_ip = reg == registers.ip();
    // The column of a link register says where the return address is, unless a signal saved both.
    if (reg == registers.link && !(row.signal_frame && row.return_column != reg))
        return {CCTRACE_SAVED_LOST, 0, 0};
    const DwarfColumn& column = row.columns[is_ip ? row.return_column : reg];
    if (column.state == State::undefined)
        return {CCTRACE_SAVED_LOST, 0, 0};
    if (column.state == State::same && !(is_ip && row.return_column != reg))
        return {CCTRACE_SAVED_SAME, 0, 0};

    Formula value =
        column.state == State::same ? Formula::of_register(row.return_column) : column.value;
    // The bottom of a large frame is far from its address, but near the register that gives that.
    if (value.base == Formula::frame_address && !fits<__s16>(value.offset) && !row.cfa.loaded &&
        !row.cfa.scale) {
        value.base = row.cfa.base;
        value.offset += row.cfa.offset;
    }
    if (value.unsupported || value.scale || value.addend || value.link ||
        value.base == Formula::constant || !fits<__s16>(value.offset) ||
        has_odd_register(value, registers))
        return {CCTRACE_SAVED_LOST, 0, 0};

    const auto offset = static_cast<__s16>(value.offset);
    if (value.base == Formula::frame_address)
        return {__u8(value.loaded ? CCTRACE_SAVED_AT_CFA : CCTRACE_SAVED_IS_CFA), 0, offset};
    return {__u8(value.loaded ? CCTRACE_SAVED_AT_REG : CCTRACE_SAVED_IS_REG), value.base, offset};
}

bool is_saved_at(const Formula& value, std::uint8_t base, std::uint64_t offset)
{
    return value.base == base && value.loaded && !value.scale && !value.addend && !value.link &&
           value.offset == offset;
}

const char* why_unsupported(const DwarfRow& row, const Registers& registers)
{
    if (row.cfa.unsupported)
        return row.cfa.unsupported;
    if (has_odd_register(row.cfa, registers))
        return Formula::odd_register;
    if (row.cfa.base >= Formula::constant)
        return "a frame address that is based on no register";
    if (!fits<__s32>(row.cfa.offset) || !fits<__s32>(row.cfa.addend))
        return "a frame of 2 GiB or more";
    if (row.cfa.link &&
        (*row.cfa.link % 8 != 0 || !fits<__s8>(static_cast<std::int64_t>(*row.cfa.link) / 8)))
        return "a second load that is far from the first";
    return nullptr;
}

Rule out_of_reach(const DwarfColumn& column)
{
    return Rule::of_kind(CCTRACE_RULE_UNSUPPORTED,
                         column.state == State::computed && column.value.unsupported
                             ? column.value.unsupported
                             : "a return address or stack pointer that is saved out of reach");
}

} // namespace

Rule DwarfRow::to_rule(const Architecture& arch, const char* origin) const
{
    const Registers& registers = arch.registers;
    if (columns[return_column].state == State::undefined)
        return Rule::of_kind(CCTRACE_RULE_ROOT, origin);
    if (signal_frame && is_saved_at(cfa, registers.sp(), arch.signal_sp_offset) &&
        is_saved_at(columns[return_column].value, registers.sp(), arch.signal_ip_offset))
        return Rule::of_kind(CCTRACE_RULE_SIGNAL, origin);
    if (const char* why = why_unsupported(*this, registers))
        return Rule::of_kind(CCTRACE_RULE_UNSUPPORTED, why);

    auto rule = Rule::of_kind(CCTRACE_RULE_GENERAL, origin);
    rule.cfa_reg = cfa.base;
    rule.cfa_index = cfa.index;
    rule.cfa_scale = cfa.scale;
    rule.cfa_offset = static_cast<__s32>(cfa.offset);
    rule.cfa_addend = static_cast<__s32>(cfa.addend);
    if (cfa.loaded)
        rule.flags |= CCTRACE_RULE_LOAD_CFA;
    if (cfa.link) {
        rule.flags |= CCTRACE_RULE_LOAD_AGAIN;
        rule.cfa_link = static_cast<__s8>(static_cast<std::int64_t>(*cfa.link) / 8);
    }
    if (signal_frame)
        rule.flags |= CCTRACE_RULE_INTERRUPTS | CCTRACE_RULE_NEW_STACK;

    std::uint64_t changed = 0;
    for (std::uint8_t reg = 0; reg < registers.ip(); ++reg)
        changed |= std::uint64_t{columns[reg].state != State::same} << reg;
    for (unsigned slot = 0; slot < CCTRACE_NR_SLOTS; ++slot) {
        rule.saved[slot] = to_saved(*this, registers.of_slot[slot], registers);
        changed &= ~(std::uint64_t{1} << registers.of_slot[slot]);
    }
    // Registers 16 apart share a bit.
    rule.lost = static_cast<__u16>(changed | changed >> 16);

    if (rule.saved[CCTRACE_SLOT_IP].how == CCTRACE_SAVED_LOST)
        return out_of_reach(columns[return_column]);

    // The frame address is the caller's sp, unless a rule says otherwise, as longjmp's does.
    auto& sp = rule.saved[CCTRACE_SLOT_SP];
    if (columns[registers.sp()].state != State::computed)
        sp = {CCTRACE_SAVED_IS_CFA, 0, 0};
    else if (sp.how == CCTRACE_SAVED_LOST)
        return out_of_reach(columns[registers.sp()]);
    else if (sp.how != CCTRACE_SAVED_IS_CFA)
        rule.flags |= CCTRACE_RULE_NEW_STACK;
    return rule;
}

} // namespace cctrace
