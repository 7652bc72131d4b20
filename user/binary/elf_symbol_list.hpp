// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "binary/elf_file.hpp"

#include <string_view>

namespace cctrace {

/// One of a file's symbol tables, as stored. It borrows from the file, and may be empty.
struct ElfSymbolList {
    Elf_Data* symbols = nullptr;
    std::string_view names;
    std::string_view versions;

    /// .symtab
    static ElfSymbolList full(const ElfFile& file);
    /// .dynsym, found as the loader finds it if there are no section headers.
    static ElfSymbolList dynamic(const ElfFile& file);

    /// The addresses of the first symbol whose name begins so; empty if none is defined.
    [[nodiscard]] Range find_prefix(std::string_view prefix) const;
    /// Likewise for a whole name.
    [[nodiscard]] Range extent(std::string_view name) const;
    /// The address of the only symbol with this name.
    [[nodiscard]] std::optional<std::uint64_t> find(std::string_view name) const;
    [[nodiscard]] bool has_hidden_version(int index) const;
};

} // namespace cctrace
