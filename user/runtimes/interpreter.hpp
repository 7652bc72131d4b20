// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "binary/elf_file.hpp"

#include <uapi/cctrace.h>

namespace cctrace {

/// What a file is as an interpreter. For most files it is empty.
struct Interpreter {
    std::optional<cctrace_runtime> runtime; ///< without the file's id
    std::string problem;                    ///< why one has no `runtime`, as a sentence
};

/// It reads no symbols of a file that shows no sign of being one.
Interpreter find_interpreter(const ElfFile& file, std::string_view path);

} // namespace cctrace
