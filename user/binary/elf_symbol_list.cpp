// SPDX-License-Identifier: GPL-2.0-only
#include "binary/elf_symbol_list.hpp"

#include "binary/bytes.hpp"

#include <algorithm>

namespace cctrace {
namespace {

using Word = std::uint32_t;

ElfSymbolList from_section(const ElfFile& file, const ElfFile::Section* table)
{
    if (table == nullptr || table->sh_link >= file.sections().size())
        return {};
    return {file.data(table), bytes_of(file.data(&file.sections()[table->sh_link])), {}};
}

/// The table ends with the chain that starts last, and a chain ends with an odd word.
std::uint64_t count_in_gnu_hash(const ElfFile& file, std::uint64_t table)
{
    constexpr std::size_t longest_chain = 4096;
    const std::string header = file.read(table, 4 * sizeof(Word));
    const std::uint64_t bucket_count = value_at<Word>(header, 0);
    const std::uint64_t first_hashed = value_at<Word>(header, 4);
    const std::uint64_t buckets_at =
        table + header.size() +
        gelf_fsize(file.handle(), ELF_T_ADDR, value_at<Word>(header, 8), EV_CURRENT);
    const std::string_view buckets =
        bytes_of(file.data_at(buckets_at, bucket_count * sizeof(Word), ELF_T_BYTE));

    std::uint64_t last = 0;
    for (std::size_t at = 0; at < buckets.size(); at += sizeof(Word))
        last = std::max<std::uint64_t>(last, value_at<Word>(buckets, at));
    if (last < first_hashed)
        return first_hashed;
    const std::string chain =
        file.read(buckets_at + (bucket_count + last - first_hashed) * sizeof(Word), longest_chain);
    for (std::size_t at = 0; at < chain.size() && value_at<Word>(chain, at) % 2 == 0;
         at += sizeof(Word))
        ++last;
    return last + 1;
}

/// Only the hash tables tell how many dynamic symbols there are.
std::uint64_t count_dynamic_symbols(const ElfFile& file)
{
    if (const std::uint64_t table = file.dynamic(DT_HASH))
        return value_at<Word>(file.read(table, 2 * sizeof(Word)), sizeof(Word));
    const std::uint64_t table = file.dynamic(DT_GNU_HASH);
    return table != 0 ? count_in_gnu_hash(file, table) : 0;
}

} // namespace

ElfSymbolList ElfSymbolList::full(const ElfFile& file)
{
    return from_section(file, file.section_of_type(SHT_SYMTAB));
}

ElfSymbolList ElfSymbolList::dynamic(const ElfFile& file)
{
    if (const ElfFile::Section* table = file.section_of_type(SHT_DYNSYM)) {
        ElfSymbolList list = from_section(file, table);
        list.versions = bytes_of(file.data(file.section_of_type(SHT_GNU_versym)));
        return list;
    }
    const auto table = [&](std::int64_t tag, Elf_Type type, std::uint64_t count) {
        return file.data_at(file.dynamic(tag), gelf_fsize(file.handle(), type, count, EV_CURRENT),
                            type);
    };
    const std::uint64_t count = count_dynamic_symbols(file);
    return {table(DT_SYMTAB, ELF_T_SYM, count),
            bytes_of(table(DT_STRTAB, ELF_T_BYTE, file.dynamic(DT_STRSZ))),
            bytes_of(table(DT_VERSYM, ELF_T_HALF, count))};
}

Range ElfSymbolList::find_prefix(std::string_view prefix) const
{
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(symbols, i, &symbol) != nullptr; ++i) {
        if (symbol.st_shndx != SHN_UNDEF && symbol.st_name < names.size() &&
            names.substr(symbol.st_name).starts_with(prefix))
            return {symbol.st_value, symbol.st_value + symbol.st_size};
    }
    return {};
}

Range ElfSymbolList::extent(std::string_view name) const
{
    return find_prefix(std::string(name) + '\0');
}

bool ElfSymbolList::has_hidden_version(int index) const
{
    constexpr GElf_Versym hidden = 0x8000;
    return (value_at<GElf_Versym>(versions, static_cast<unsigned>(index) * sizeof hidden) &
            hidden) != 0;
}

std::optional<std::uint64_t> ElfSymbolList::find(std::string_view name) const
{
    std::optional<std::uint64_t> address;
    GElf_Sym symbol;
    for (int index = 0; gelf_getsym(symbols, index, &symbol) != nullptr; ++index) {
        if (symbol.st_shndx == SHN_UNDEF || string_at(names, symbol.st_name) != name)
            continue;
        if (address && address != symbol.st_value)
            return std::nullopt;
        address = symbol.st_value;
    }
    return address;
}

} // namespace cctrace
