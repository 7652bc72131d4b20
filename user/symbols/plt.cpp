// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/plt.hpp"

#include <algorithm>

namespace cctrace {

Plt::Plt(const ElfFile& binary) : binary_(binary), arch_(architecture_of(binary))
{
    for (const char* name : {".plt", ".plt.sec", ".plt.got", ".iplt"}) {
        if (const ElfFile::Section* section = binary.section(name))
            sections_.push_back(section);
    }
}

bool Plt::holds(std::uint64_t address) const
{
    return std::ranges::any_of(sections_, [&](const ElfFile::Section* section) {
        return address - section->sh_addr < section->sh_size;
    });
}

void Plt::load_relocations()
{
    loaded_ = true;
    symbols_ = ElfSymbolList::dynamic(binary_);
    const auto table = [&](std::int64_t address, std::int64_t size, std::uint64_t skipped) {
        skipped *= sizeof(Elf64_Rela);
        return binary_.data_at(binary_.dynamic(address) + skipped, binary_.dynamic(size) - skipped,
                               ELF_T_RELA);
    };
    lazy_relocations_ = table(DT_JMPREL, DT_PLTRELSZ, 0);
    // The relative relocations come first, and can be most of a large program's.
    Elf_Data* others = table(DT_RELA, DT_RELASZ, binary_.dynamic(DT_RELACOUNT));
    if (lazy_relocations_ == nullptr && others == nullptr) {
        lazy_relocations_ = binary_.data(binary_.section(".rela.plt"));
        others = binary_.data(binary_.section(".rela.dyn"));
    }

    for (Elf_Data* relocations : {lazy_relocations_, others}) {
        GElf_Rela entry;
        for (int i = 0; gelf_getrela(relocations, i, &entry) != nullptr; ++i) {
            const auto type = GELF_R_TYPE(entry.r_info);
            if (type == arch_->jump_slot_relocation || type == arch_->glob_dat_relocation ||
                type == arch_->irelative_relocation)
                slots_.push_back(entry);
        }
    }
    std::ranges::sort(slots_, {}, &GElf_Rela::r_offset);
}

std::optional<GElf_Rela> Plt::relocation_of(const PltJump& jump) const
{
    if (jump.index) {
        GElf_Rela entry;
        if (*jump.index < 0 || gelf_getrela(lazy_relocations_, *jump.index, &entry) == nullptr)
            return std::nullopt;
        return entry;
    }
    const auto found = std::ranges::lower_bound(slots_, jump.slot, {}, &GElf_Rela::r_offset);
    if (found == slots_.end() || found->r_offset != jump.slot)
        return std::nullopt;
    return *found;
}

std::optional<Plt::Stub> Plt::stub_at(std::uint64_t address)
{
    constexpr std::uint64_t longest_stub = 24;
    if (arch_ == nullptr)
        return std::nullopt;
    const std::uint64_t word = address & ~std::uint64_t{7};
    for (const std::uint64_t start : {address & ~std::uint64_t{15}, word, word - 8, word - 16}) {
        const auto jump = arch_->decode_plt_stub(binary_.read(start, longest_stub), start);
        if (!jump || address - start >= jump->size)
            continue;
        if (!loaded_)
            load_relocations();
        const auto relocation = relocation_of(*jump);
        if (!relocation)
            continue;
        if (GELF_R_TYPE(relocation->r_info) == arch_->irelative_relocation)
            return Stub{start, {}, static_cast<std::uint64_t>(relocation->r_addend)};
        GElf_Sym symbol;
        const auto index = static_cast<int>(GELF_R_SYM(relocation->r_info));
        if (index > 0 && gelf_getsym(symbols_.symbols, index, &symbol) != nullptr)
            return Stub{start, string_at(symbols_.names, symbol.st_name), 0};
    }
    return std::nullopt;
}

} // namespace cctrace
