// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "table/rule.hpp"

namespace cctrace::x86 {

/// As the uapi header numbers them.
enum Register : std::uint8_t {
    rax,
    rdx,
    rcx,
    rbx,
    rsi,
    rdi,
    rbp,
    rsp,
    r8,
    r9,
    r10,
    r11,
    r12,
    r13,
    r14,
    r15,
    rip,
    register_count
};

inline constexpr std::array<const char*, register_count> register_names{
    "rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp",           "r8",
    "r9",  "r10", "r11", "r12", "r13", "r14", "r15", "return address"};

inline constexpr Registers registers{CCTRACE_MACHINE_X86_64,
                                     register_names,
                                     {CCTRACE_X86_SLOT_REGISTERS},
                                     CCTRACE_X86_PLAIN_IP_OFFSET};

/// Where a struct ucontext has the register of each slot.
inline constexpr std::array<std::int16_t, CCTRACE_NR_SLOTS> ucontext_offsets{168, 160, 120, 128,
                                                                             72,  80,  88,  96};

/// The return address lies just below `reg + offset`, and nothing is saved. With the default
/// arguments, the state at a function's first instruction.
inline Rule call_rule(const char* note, std::uint8_t reg = rsp, std::int32_t offset = 8)
{
    auto rule = Rule::of_kind(CCTRACE_RULE_GENERAL, note);
    rule.cfa_reg = reg;
    rule.cfa_offset = offset;
    return rule.with_saved(CCTRACE_SLOT_IP, CCTRACE_SAVED_AT_CFA, -8)
        .with_saved(CCTRACE_SLOT_SP, CCTRACE_SAVED_IS_CFA);
}

} // namespace cctrace::x86
