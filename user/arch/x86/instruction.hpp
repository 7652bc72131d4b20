// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "arch/x86/registers.hpp"
#include "table/code_window.hpp"

#include <optional>

namespace cctrace::x86 {

/// What one x86-64 instruction does to the flow of control and to the general registers.
struct Instruction {
    static constexpr std::uint8_t no_register = 0xff;

    enum class Flow : std::uint8_t { next, call, branch, jump, ret, stop };
    enum class Move : std::uint8_t {
        none,
        push,   ///< of `reg`
        pop,    ///< into `reg`
        leave,  ///< rsp = rbp, then a pop into rbp
        assign, ///< reg = base + offset
        load,   ///< reg = [base + offset]
        store,  ///< [base + offset] = reg
    };

    std::uint8_t length = 1;
    Flow flow = Flow::stop;
    Move move = Move::none;
    /// Registers have their DWARF numbers.
    std::uint8_t reg = no_register;
    std::uint8_t base = no_register;
    /// A bit for each register that changes in a way that `move` does not describe.
    std::uint16_t clobbered = 0;
    std::int32_t offset = 0;
    /// Of a direct call, branch or jump; otherwise zero.
    std::uint64_t target = 0;

    /// The bytes by which it is plain that the stack grows.
    [[nodiscard]] std::int32_t pushed() const
    {
        if (move == Move::assign && reg == rsp && base == rsp)
            return offset == INT32_MIN ? 0 : -offset;
        return move == Move::push ? 8 : move == Move::pop ? -8 : 0;
    }

    [[nodiscard]] bool falls_through() const
    {
        return flow == Flow::next || flow == Flow::call || flow == Flow::branch;
    }
};

/// The first instruction of `code`, which lies at `address`. Bytes that are none give nothing.
std::optional<Instruction> decode(ByteView code, std::uint64_t address);

inline std::optional<Instruction> instruction_at(const CodeWindow& code, std::uint64_t address)
{
    return decode(code.from(address), address);
}

/// The length of the filler that `code` starts with: one nop, int3 or zero byte. Else zero.
std::size_t filler_length(ByteView code);

} // namespace cctrace::x86
