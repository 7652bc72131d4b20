// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "binary/elf_file.hpp"
#include "binary/elf_symbol_list.hpp"
#include "binary/range_index.hpp"

#include <cstdint>
#include <string_view>
#include <vector>

namespace cctrace {

/// A name for code, borrowed from its file.
struct Symbol : Range {
    const char* text = nullptr;
    /// A label has no size, and so an empty range. This is how far it is to its section's end.
    std::uint32_t room = 0;
    std::uint8_t binding = STB_GLOBAL;
    bool hidden_version = false;
    bool indirect = false;

    /// Without any version.
    [[nodiscard]] std::string_view name() const;
    /// Whether it is kept only for programs that were linked long ago.
    [[nodiscard]] bool is_old_version() const;
};

// Each appends the code symbols of one kind of table.
void add_elf_symbols(const ElfFile& file, const ElfSymbolList& list, std::vector<Symbol>& symbols);
void add_go_symbols(const ElfFile& binary, std::vector<Symbol>& symbols);

/// Symbols by address. Of several names for one place, it gives the one that a programmer wrote.
class SymbolTable {
public:
    explicit SymbolTable(std::vector<Symbol> symbols) : index_(std::move(symbols)) {}

    [[nodiscard]] std::span<const Symbol> symbols() const { return index_.entries(); }

    /// The symbol whose size covers the address.
    [[nodiscard]] const Symbol* covering(std::uint64_t address) const;

    [[nodiscard]] std::span<const Symbol> starting_at(std::uint64_t address) const
    {
        const auto found = index_.preceding(address);
        return found.first(!found.empty() && found[0].start == address ? found.size() : 0);
    }

    /// The label before the address in the same section, if no other symbol comes between.
    [[nodiscard]] const Symbol* label_before(std::uint64_t address) const;

private:
    RangeIndex<Symbol> index_;
};

} // namespace cctrace
