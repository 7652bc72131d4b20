// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "arch/arm64/code_reader.hpp"
#include "binary/go_table.hpp"

namespace cctrace::arm64 {

/// Replaces the rules of code whose unwind data is missing or wrong.
void correct_known_code(CodeWindow& code);

/// Gives rules to PLTs and to the veneers that linkers put between distant functions.
void read_linker_stubs(CodeWindow& code, CodeReader& reader);

void fill_go_function(const GoTable& table, const GoTable::Function& function, CodeWindow& code);

} // namespace cctrace::arm64
