// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "arch/arm64/registers.hpp"
#include "table/code_window.hpp"

#include <optional>

namespace cctrace::arm64 {

constexpr std::uint64_t instruction_size = 4;

/// What an instruction does to the flow of control, and to the registers that lead to a caller.
struct Instruction {
    enum class Flow : std::uint8_t { next, call, jump, branch, ret, trap };
    enum class Move : std::uint8_t {
        none,
        assign, ///< reg = base + offset
        store,  ///< reg, and then `second`, go to base + offset; all 64 bits of each
        load,
    };
    static constexpr std::uint8_t no_register = 0xff;

    std::uint32_t word = 0;
    Flow flow = Flow::next;
    std::uint64_t target = 0; ///< zero if it is in the register `base`
    Move move = Move::none;
    std::uint8_t reg = no_register;
    std::uint8_t second = no_register;
    std::uint8_t base = no_register;
    std::int32_t offset = 0;
    std::int32_t base_step = 0; ///< what a load or a store then adds to `base`
    std::uint32_t written = 0;  ///< a bit for each register that it changes in any other way

    [[nodiscard]] bool writes(std::uint8_t which) const { return (written >> which & 1) != 0; }
    [[nodiscard]] bool falls_through() const
    {
        return flow == Flow::next || flow == Flow::call || flow == Flow::branch;
    }
    /// nop, bti, and what signs or authenticates a register in place.
    [[nodiscard]] bool is_hint() const { return (word & 0xfffff01f) == 0xd503201f; }
    [[nodiscard]] bool is_system_call() const { return word == 0xd4000001; }
    [[nodiscard]] bool lowers_sp() const
    {
        return base == sp && (base_step < 0 || (writes(sp) && offset < 0));
    }
};

Instruction decode(std::uint32_t word, std::uint64_t address);
/// Nothing if `code` is too short.
std::optional<Instruction> decode(ByteView code, std::uint64_t address);
/// Nothing outside the window, or between two instructions.
std::optional<Instruction> instruction_at(const CodeWindow& code, std::uint64_t address);

/// The places of a pattern that are those of instructions.
std::vector<std::uint64_t> find_code(const CodeWindow& code, const Pattern& pattern);

std::size_t filler_length(ByteView code);

/// The signed number in `count` bits from bit `first`.
constexpr std::int64_t signed_bits(std::uint32_t word, unsigned first, unsigned count)
{
    return static_cast<std::int32_t>(word << (32 - first - count)) >> (32 - count);
}

constexpr std::uint32_t bits(std::uint32_t word, unsigned first, unsigned count)
{
    return word >> first & ((1U << count) - 1);
}

} // namespace cctrace::arm64
