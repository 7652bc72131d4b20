// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "binary/elf_file.hpp"

#include <elfutils/libdw.h>

#include <memory>

namespace cctrace {

/// libdw's handle on the part of a file's DWARF that describes functions and lines. It borrows
/// the file, and libdw opens no other on its behalf.
class DwarfFile {
public:
    /// `shared` is the file that .gnu_debugaltlink names, or null.
    DwarfFile(const ElfFile& file, std::unique_ptr<ElfFile> shared);

    /// Null if the DWARF cannot be read.
    [[nodiscard]] Dwarf* handle() const { return dwarf_.get(); }

private:
    struct Closer {
        void operator()(Dwarf* dwarf) const { dwarf_end(dwarf); }
    };

    std::unique_ptr<ElfFile> shared_file_;
    std::unique_ptr<Dwarf, Closer> shared_;
    std::unique_ptr<Dwarf, Closer> dwarf_;
};

} // namespace cctrace
