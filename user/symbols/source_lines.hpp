// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/code_name.hpp"
#include "binary/range_index.hpp"
#include "symbols/dwarf_file.hpp"
#include "symbols/dwarf_names.hpp"

#include <memory>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace cctrace {

/// Finds inlined functions and lines in a file's DWARF. Each unit and each function is indexed
/// when an address first falls in it. It borrows the file. For one thread at a time.
class SourceLines {
public:
    /// `shared` is the file that .gnu_debugaltlink names, or null.
    SourceLines(const ElfFile& file, std::unique_ptr<ElfFile> shared);
    /// For DWARF that someone else has opened. It may be null.
    explicit SourceLines(Dwarf* dwarf);

    /// The function that holds a virtual address, if the DWARF has it, and the source frames.
    CodeName describe(std::uint64_t address);
    /// The symbol of the function that the call before a return address names, or nothing.
    std::string callee_before(std::uint64_t return_address);
    /// Whether some function with this symbol was compiled. The first call reads every unit.
    bool defines(std::string_view symbol);

private:
    /// Code that belongs to an entry. An entry may have several pieces.
    struct Piece : Range {
        Dwarf_Die die;
    };
    struct Unit {
        RangeIndex<Piece> functions;
        bool thorough = false;
    };

    static void add_pieces(Dwarf_Die& die, std::vector<Piece>& pieces);
    static void add_functions(Dwarf_Die& scope, bool thorough, int depth, std::vector<Piece>& out);
    static void add_inlines(Dwarf_Die& scope, int depth, std::vector<Piece>& out);

    void index_units();
    void add_definitions(Dwarf_Die& scope, int depth);

    const Piece* function_at(Dwarf_Die& unit, std::uint64_t address);
    const std::vector<Piece>& inlines_of(Dwarf_Die function);

    std::optional<DwarfFile> file_;
    Dwarf* dwarf_;
    DwarfNames names_;
    RangeIndex<Piece> unit_index_;
    // By the address of the entry.
    std::unordered_map<const void*, Unit> units_;
    std::unordered_map<const void*, std::vector<Piece>> inlines_; ///< callers before callees
    std::unordered_set<std::string_view> definitions_;
};

} // namespace cctrace
