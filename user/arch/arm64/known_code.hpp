// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "arch/arm64/code_reader.hpp"
#include "binary/go_table.hpp"

namespace cctrace::arm64 {

/// The walker looks up the byte before a return address, and an interrupted instruction by its
/// first. So the last byte of an instruction can have a rule of its own.
constexpr Range byte_before(std::uint64_t address)
{
    return {address - 1, address};
}

// These replace the rules of code whose unwind data is missing or wrong.
void correct_known_code(CodeWindow& code, CodeReader& reader);
void correct_stack_switches(CodeWindow& code);

/// Likewise, for one function whose data is true only at its calls.
void correct_prologues(CodeWindow& code, Range function);

/// Gives rules to PLTs and to the veneers that linkers put between distant functions.
void read_linker_stubs(CodeWindow& code, CodeReader& reader);

void fill_go_function(const GoTable& table, const GoTable::Function& function, CodeWindow& code);

} // namespace cctrace::arm64
