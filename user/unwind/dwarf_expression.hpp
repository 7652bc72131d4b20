// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "binary/bytes.hpp"

#include <optional>

namespace cctrace {

/// The value `base + index * scale + offset` or, if `loaded`, the word there plus `addend`.
/// With a `link`, that word plus the link is an address, and is loaded in its turn. Arithmetic
/// wraps, as the machine's does.
struct Formula {
    /// Bases other than the registers that a rule of some machine can name.
    static constexpr std::uint8_t constant = 32;
    static constexpr std::uint8_t frame_address = 33;
    static constexpr auto odd_register = "a register other than the general ones";

    std::uint8_t base = constant;
    std::uint8_t index = 0;
    std::uint8_t scale = 0;
    bool loaded = false;
    std::uint64_t offset = 0;
    std::uint64_t addend = 0;
    std::optional<std::uint64_t> link{};
    /// If not null, a string literal that names what no formula can express.
    const char* unsupported = nullptr;

    static Formula of_register(std::uint64_t reg, std::uint64_t offset = 0);
    static Formula failure(const char* why) { return {.unsupported = why}; }

    [[nodiscard]] Formula dereferenced() const;
};

/// Reduces a DWARF expression. That of a saved register starts with the frame address on its stack.
Formula reduce_expression(ByteView expression, bool for_register);

} // namespace cctrace
