// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <uapi/cctrace.h>

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace cctrace {

/// A machine's registers, by their DWARF numbers.
struct Registers {
    cctrace_machine machine;
    std::span<const char* const> names; ///< the return address is the last
    std::array<std::uint8_t, CCTRACE_NR_SLOTS> of_slot;
    std::int16_t plain_ip_offset; ///< from a plain frame's address to its return address
    /// Where a call leaves its return address, if not on the stack. A frame then saves it anywhere.
    std::optional<std::uint8_t> link{};

    [[nodiscard]] std::uint8_t ip() const { return of_slot[CCTRACE_SLOT_IP]; }
    [[nodiscard]] std::uint8_t sp() const { return of_slot[CCTRACE_SLOT_SP]; }
    [[nodiscard]] std::uint8_t fp() const { return of_slot[CCTRACE_SLOT_FP]; }
};

/// A rule as the walker reads it, and what `explain` says about it.
struct Rule : cctrace_rule {
    /// Follows the words for code without unwind data, if a debug file is no cure for that.
    static constexpr std::string_view all_data_read = "; a debug file would add none";

    /// A string literal: where the rule comes from or, if it is unsupported, what was found.
    const char* note = "";

    static Rule of_kind(cctrace_rule_kind kind, const char* note);
    /// `what` names the format and its version.
    static Rule unknown_format(const std::string& what);

    [[nodiscard]] Rule with_flags(std::uint8_t more) const;
    [[nodiscard]] Rule with_saved(unsigned slot, cctrace_saved_how how, std::int16_t offset = 0,
                                  std::uint8_t reg = 0) const;

    /// For the piece: a general rule becomes a plain one if it has that shape.
    [[nodiscard]] cctrace_rule encoded(const Registers& registers) const;
    [[nodiscard]] std::string words(const Registers& registers) const;

    bool operator==(const Rule& other) const;
};

} // namespace cctrace
