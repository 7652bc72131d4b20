// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "arch/architecture.hpp"
#include "binary/elf_symbol_list.hpp"

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace cctrace {

/// Tells where the stubs of a procedure linkage table lead. Linkers order them in
/// different ways, so it reads each stub's instructions. It borrows the file.
class Plt {
public:
    struct Stub {
        std::uint64_t start = 0;
        std::string_view target;
        std::uint64_t resolver = 0; ///< in place of a target: the address of an IFUNC
    };

    explicit Plt(const ElfFile& binary);

    /// Whether the section headers place the address in such a table.
    [[nodiscard]] bool holds(std::uint64_t address) const;

    std::optional<Stub> stub_at(std::uint64_t address);

private:
    void load_relocations();
    [[nodiscard]] std::optional<GElf_Rela> relocation_of(const PltJump& jump) const;

    const ElfFile& binary_;
    const Architecture* arch_; ///< null if it has no port
    std::vector<const ElfFile::Section*> sections_;
    bool loaded_ = false;
    ElfSymbolList symbols_;
    Elf_Data* lazy_relocations_ = nullptr;
    std::vector<GElf_Rela> slots_; ///< by address
};

} // namespace cctrace
