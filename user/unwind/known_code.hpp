// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "unwind/code_reader.hpp"

namespace cctrace::unwind {

/// Recognises the code of C libraries and compilers whose unwind data is missing or wrong: thread
/// starts, signal returns, context switches, exceptions and realigned frames. It replaces the
/// rules there.
void correct_known_code(CodeWindow& code, CodeReader& reader);

/// Fills in the PLTs that the linker left without unwind data.
void read_plt_stubs(CodeWindow& code, CodeReader& reader);

} // namespace cctrace::unwind
