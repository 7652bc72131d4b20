// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/symbol_table.hpp"

#include "binary/go_table.hpp"

#include <cstring>
#include <limits>
#include <tuple>

namespace cctrace {
namespace {

constexpr std::size_t longest_name = 16384;

/// Ends the table at its last terminator, so that every name in it has one.
std::string_view terminated(std::string_view names)
{
    return names.substr(0, names.rfind('\0') + 1);
}

/// The bytes of code from a symbol to the end of its section; zero if it is not in code.
std::uint32_t room_after(const ElfFile& file, const GElf_Sym& symbol)
{
    if (symbol.st_shndx >= file.sections().size())
        return file.sections().empty() ? 1 : 0;
    const ElfFile::Section& section = file.sections()[symbol.st_shndx];
    const std::uint64_t offset = symbol.st_value - section.sh_addr;
    if ((section.sh_flags & SHF_EXECINSTR) == 0 || offset >= section.sh_size)
        return 0;
    return static_cast<std::uint32_t>(std::min<std::uint64_t>(
        section.sh_size - offset, std::numeric_limits<std::uint32_t>::max()));
}

/// Lower is better: "read" before "__read" and "__GI___libc_read", "strchr" before "index".
auto rank(const Symbol& symbol)
{
    const std::string_view name = symbol.name();
    // The vDSO's plain aliases would look like the C library's functions calling themselves.
    const std::size_t underscores = name.starts_with("__vdso_") ? 0 : name.find_first_not_of('_');
    return std::tuple(!symbol.indirect, symbol.binding == STB_LOCAL, symbol.is_old_version(),
                      underscores, symbol.binding == STB_WEAK, name.size(), name);
}

const Symbol* better(const Symbol* best, const Symbol& other)
{
    return best == nullptr || rank(other) < rank(*best) ? &other : best;
}

} // namespace

std::string_view Symbol::name() const
{
    const std::string_view name(text, ::strnlen(text, longest_name));
    return name.substr(0, name.find('@', 1));
}

bool Symbol::is_old_version() const
{
    const char* version = text + name().size();
    return hidden_version || (version[0] == '@' && version[1] != '@');
}

void add_elf_symbols(const ElfFile& file, const ElfSymbolList& list, std::vector<Symbol>& symbols)
{
    const std::string_view names = terminated(list.names);
    symbols.reserve(symbols.size() + bytes_of(list.symbols).size() / sizeof(GElf_Sym));
    GElf_Sym entry;
    for (int i = 0; gelf_getsym(list.symbols, i, &entry) != nullptr; ++i) {
        const unsigned type = GELF_ST_TYPE(entry.st_info);
        if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) ||
            entry.st_shndx == SHN_UNDEF || entry.st_shndx == SHN_ABS || entry.st_name == 0 ||
            entry.st_name >= names.size())
            continue;
        Symbol symbol{{entry.st_value, entry.st_value + entry.st_size}, &names[entry.st_name]};
        if (type == STT_NOTYPE || entry.st_size == 0) {
            symbol.room = room_after(file, entry);
            // These mark what assemblers and compilers keep for themselves.
            if (symbol.room == 0 || symbol.text[0] == '.' || symbol.text[0] == '$')
                continue;
        }
        symbol.binding = GELF_ST_BIND(entry.st_info);
        symbol.hidden_version = list.has_hidden_version(i);
        symbol.indirect = type == STT_GNU_IFUNC;
        symbols.push_back(symbol);
    }
}

void add_go_symbols(const ElfFile& binary, std::vector<Symbol>& symbols)
{
    const GoTable table(binary);
    const std::string_view names = terminated(table.names());
    survives([&] {
        for (std::uint64_t i = 0; i < table.size(); ++i) {
            if (const auto function = table.at(i);
                function.name < names.size() && !function.code.empty())
                symbols.push_back({function.code, &names[function.name]});
        }
    });
}

const Symbol* SymbolTable::covering(std::uint64_t address) const
{
    const Symbol* found = index_.find(address);
    if (found == nullptr)
        return nullptr;
    const Symbol* best = found;
    for (const Symbol& alias : index_.preceding(found->start)) {
        if (&alias != found && alias.contains(address))
            best = better(best, alias);
    }
    return best;
}

const Symbol* SymbolTable::label_before(std::uint64_t address) const
{
    const Symbol* best = nullptr;
    for (const Symbol& symbol : index_.preceding(address)) {
        if (symbol.end != symbol.start)
            return nullptr;
        if (address - symbol.start < symbol.room)
            best = better(best, symbol);
    }
    return best;
}

} // namespace cctrace
