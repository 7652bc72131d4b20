// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/code_name.hpp"
#include "binary/elf_file.hpp"
#include "binary/fde_table.hpp"
#include "symbols/plt.hpp"
#include "symbols/symbol_table.hpp"

#include <memory>
#include <optional>
#include <span>

namespace cctrace {

/// Names virtual addresses from all that a binary and its debug file offer, short of DWARF.
/// It borrows both files, and either may be null. For one thread at a time.
class FunctionNames {
public:
    FunctionNames(const ElfFile* binary, const ElfFile* debug);

    CodeName name(std::uint64_t address, bool exact);

    /// The symbols at the target of the direct call that ends at `address`.
    [[nodiscard]] std::span<const Symbol> called_before(std::uint64_t address) const;

    [[nodiscard]] std::span<const Symbol> symbols() const { return table_.symbols(); }

private:
    std::vector<Symbol> collect_symbols(const ElfFile* debug);
    void add_vdso_bodies(std::vector<Symbol>& symbols);
    std::optional<Range> bounds_of(std::uint64_t address);
    std::optional<CodeName> stub_name(std::uint64_t address);
    const Symbol* label_for(std::uint64_t address, const std::optional<Range>& bounds);
    std::uint64_t length_of(const Symbol& label);

    const ElfFile* binary_;
    std::unique_ptr<ElfFile> mini_debug_info_;
    std::optional<FdeTable> eh_frame_;
    std::optional<Plt> plt_;
    std::unordered_map<std::uint64_t, std::uint64_t> label_lengths_; ///< by their starts
    bool has_local_symbols_ = false;
    SymbolTable table_;
};

} // namespace cctrace
