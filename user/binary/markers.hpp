// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "binary/elf_file.hpp"

namespace cctrace {

/// One place of a USDT marker. A marker may have several.
struct Marker {
    std::string provider;
    std::string name;
    std::string arguments; ///< in the assembler's words, as "-4@%esi 8@16(%rdi)"
    std::uint64_t address = 0;
    std::uint64_t semaphore = 0; ///< an address too; zero if there is none
};

/// From the file's .note.stapsdt, up to the first note that makes no sense.
std::vector<Marker> markers_of(const ElfFile& file);

} // namespace cctrace
