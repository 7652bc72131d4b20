// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "table/rule.hpp"

namespace cctrace::arm64 {

/// As the uapi header numbers them.
enum Register : std::uint8_t { x0, x16 = 16, x27 = 27, fp = 29, lr, sp, pc, register_count };

inline constexpr std::array<const char*, register_count> register_names{
    "x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",  "x7",  "x8",  "x9",  "x10",
    "x11", "x12", "x13", "x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21",
    "x22", "x23", "x24", "x25", "x26", "x27", "x28", "x29", "x30", "sp",  "return address"};

inline constexpr Registers registers{CCTRACE_MACHINE_ARM64,
                                     register_names,
                                     {CCTRACE_ARM64_SLOT_REGISTERS},
                                     CCTRACE_ARM64_PLAIN_IP_OFFSET,
                                     lr};

/// Where a struct ucontext has a register.
constexpr std::int16_t ucontext_offset(std::uint8_t reg)
{
    return static_cast<std::int16_t>(184 + 8 * reg);
}

/// The caller's sp is `reg + offset`, and nothing is saved. With the default arguments, the state
/// at a function's first instruction.
inline Rule call_rule(const char* note, std::uint8_t reg = sp, std::int32_t offset = 0)
{
    auto rule = Rule::of_kind(CCTRACE_RULE_GENERAL, note);
    rule.cfa_reg = reg;
    rule.cfa_offset = offset;
    return rule.with_saved(CCTRACE_SLOT_IP, CCTRACE_SAVED_IS_REG, 0, lr)
        .with_saved(CCTRACE_SLOT_SP, CCTRACE_SAVED_IS_CFA)
        .with_saved(CCTRACE_SLOT_LR, CCTRACE_SAVED_LOST);
}

/// For code of which it is not known where it keeps x19 to x28.
inline Rule without_saved_registers(Rule rule)
{
    rule.lost = UINT16_MAX;
    for (unsigned slot = CCTRACE_SLOT_LR + 1; slot < CCTRACE_NR_SLOTS; ++slot)
        rule = rule.with_saved(slot, CCTRACE_SAVED_LOST);
    return rule;
}

} // namespace cctrace::arm64
