// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "arch/x86/code_reader.hpp"
#include "binary/go_table.hpp"

namespace cctrace::x86 {

/// Recognises the code of C libraries and compilers whose unwind data is missing or wrong: thread
/// starts, signal returns, context switches, exceptions and realigned frames. It replaces the
/// rules there.
void correct_known_code(CodeWindow& code, CodeReader& reader);

// Parts of that.
void correct_retpolines(CodeWindow& code);
void correct_libffi(CodeWindow& code);
void correct_stg_run(CodeWindow& code, CodeReader& reader);

/// Fills a gap if it looks like the work of GHC.
void guess_haskell(CodeWindow& code, Range gap);

/// The start of a function whose first real instruction is at `address`.
std::uint64_t with_endbr64(const CodeWindow& code, std::uint64_t address);

/// Fills in the PLTs that the linker left without unwind data.
void read_plt_stubs(CodeWindow& code, CodeReader& reader);

/// Fills the gaps of `code` with the rules of one of Go's functions. Throws BadData.
void fill_go_function(const GoTable& table, const GoTable::Function& function, CodeWindow& code);

} // namespace cctrace::x86
