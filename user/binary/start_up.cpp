// SPDX-License-Identifier: GPL-2.0-only
#include "binary/start_up.hpp"

#include "binary/elf_symbol_list.hpp"

namespace cctrace {

bool is_vdso(const ElfFile& file)
{
    constexpr std::string_view soname = "linux-vdso.so.1";
    constexpr std::uint64_t largest_vdso = 1 << 17;
    return file.stamp().size <= largest_vdso && file.dynamic(DT_SONAME) != 0 &&
           file.read(file.dynamic(DT_STRTAB) + file.dynamic(DT_SONAME), soname.size()) == soname;
}

StartUp::StartUp(const ElfFile& file)
    : entry(file.header().e_entry),
      is_program(file.header().e_type == ET_EXEC || file.segment(PT_INTERP) != nullptr ||
                 (file.dynamic(DT_FLAGS_1) & DF_1_PIE) != 0)
{
    // The compiler's own entry comes first in an array, but for those that have a priority.
    constexpr std::uint64_t most_entries = 64;

    const auto locate = [&](std::int64_t tag, std::int64_t size_tag, std::string_view name) {
        if (const std::uint64_t start = file.dynamic(tag))
            return Range{start, start + file.dynamic(size_tag)};
        const ElfFile::Section* section = file.section(name);
        return section ? Range{section->sh_addr, section->sh_addr + section->sh_size} : Range{};
    };
    for (const Range code : {locate(DT_INIT, DT_NULL, ".init"), locate(DT_FINI, DT_NULL, ".fini")})
        functions.push_back(code.start);
    for (const Range array : {locate(DT_INIT_ARRAY, DT_INIT_ARRAYSZ, ".init_array"),
                              locate(DT_FINI_ARRAY, DT_FINI_ARRAYSZ, ".fini_array")}) {
        survives([&] {
            for (std::uint64_t i = 0; i < std::min(array.size() / 8, most_entries); ++i)
                functions.push_back(file.pointer_at(array.start + 8 * i));
        });
    }
    std::erase(functions, 0);

    Elf_Data* const exported = is_vdso(file) ? ElfSymbolList::dynamic(file).symbols : nullptr;
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(exported, i, &symbol) != nullptr; ++i) {
        if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
            vdso_functions.push_back(symbol.st_value);
    }
}

} // namespace cctrace
