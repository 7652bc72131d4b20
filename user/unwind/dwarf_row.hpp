// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "arch/architecture.hpp"
#include "unwind/dwarf_expression.hpp"

#include <array>

namespace cctrace {

/// What DWARF says about one of the caller's registers.
struct DwarfColumn {
    enum class State : std::uint8_t { same, undefined, computed };
    State state = State::same;
    Formula value;
};

/// One row of DWARF's call frame table.
struct DwarfRow {
    Formula cfa = Formula::failure("no rule for the frame address");
    bool cfa_is_expression = false;
    /// The last offset given, which outlives an expression.
    std::uint64_t cfa_offset = 0;
    /// If set, `cfa` holds only for the start of each entry.
    std::optional<PltFormula> plt;
    /// The registers that a rule can name, and the return address.
    std::array<DwarfColumn, Formula::constant + 1> columns;
    std::uint8_t return_column = 0;
    bool signal_frame = false;

    /// The nearest rule of the table format; `origin` becomes its note.
    [[nodiscard]] Rule to_rule(const Architecture& arch, const char* origin) const;
};

} // namespace cctrace
