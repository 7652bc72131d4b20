// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "binary/elf_file.hpp"

namespace cctrace {

/// The code that the kernel and the loader enter. Tool chains ship it without unwind data: the
/// loader's _start, _init and _fini, and the compiler's own constructor and destructor.
struct StartUp {
    explicit StartUp(const ElfFile& file);

    std::uint64_t entry;
    /// Whether the file is made to be run. The loader counts as a library.
    bool is_program;
    std::vector<std::uint64_t> functions;
    /// The kernel may have left the unwind data of these out too.
    std::vector<std::uint64_t> vdso_functions;
};

bool is_vdso(const ElfFile& file);

} // namespace cctrace
