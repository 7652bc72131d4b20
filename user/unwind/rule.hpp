// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "unwind/user_table.h"

#include <cstdint>
#include <string>

namespace cctrace::unwind {

/// A rule as the walker reads it, and what `explain` says about it.
struct Rule : cctrace_rule {
    /// A string literal: where the rule comes from or, if it is unsupported, what was found.
    const char* note = "";

    static Rule of_kind(cctrace_rule_kind kind, const char* note);
    /// The return address lies just below `reg + offset`, and nothing is saved. With the default
    /// arguments, the state at a function's first instruction.
    static Rule call(const char* note, cct_reg reg = CCT_SP, std::int32_t offset = 8);

    [[nodiscard]] Rule with_flags(std::uint8_t more) const;
    [[nodiscard]] Rule with_saved(unsigned slot, cctrace_saved_how how, std::int16_t offset = 0,
                                  cct_reg reg = CCT_AX) const;

    /// For the piece: a general rule becomes a plain one if it has that shape.
    [[nodiscard]] cctrace_rule encoded() const;
    [[nodiscard]] std::string words() const;

    bool operator==(const Rule& other) const;
};

} // namespace cctrace::unwind
