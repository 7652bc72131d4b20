// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/source_lines.hpp"

#include <dwarf.h>

#include <algorithm>

namespace cctrace {
namespace {

constexpr int deepest_nesting = 256;
/// Entries can share one long list of ranges, so a small file could describe a vast number.
constexpr std::size_t most_pieces = 1 << 22;

template <typename Visit>
void for_each_child(Dwarf_Die& parent, const Visit& visit)
{
    Dwarf_Die child;
    for (int status = dwarf_child(&parent, &child); status == 0;
         status = dwarf_siblingof(&child, &child))
        visit(child);
}

std::optional<Dwarf_Word> number_of(Dwarf_Die& die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    if (dwarf_formudata(dwarf_attr(&die, name, &attribute), &value) != 0)
        return std::nullopt;
    return value;
}

std::string full_path(Dwarf_Die& unit, const char* file)
{
    if (file == nullptr)
        return {};
    Dwarf_Attribute attribute;
    const char* directory = dwarf_formstring(dwarf_attr(&unit, DW_AT_comp_dir, &attribute));
    // Distributions make the directory relative, and libdw may then have put it in front already.
    if (file[0] == '/' || directory == nullptr || directory[0] != '/')
        return file;
    return std::string(directory) + '/' + file;
}

SourceFrame line_at(Dwarf_Die& unit, std::uint64_t address)
{
    Dwarf_Line* line = dwarf_getsrc_die(&unit, address);
    int number = 0;
    if (line == nullptr || dwarf_lineno(line, &number) != 0)
        return {};
    return {{},
            full_path(unit, dwarf_linesrc(line, nullptr, nullptr)),
            static_cast<std::uint32_t>(number)};
}

SourceFrame call_site(Dwarf_Die& unit, Dwarf_Die inlined)
{
    SourceFrame frame;
    frame.line = static_cast<std::uint32_t>(number_of(inlined, DW_AT_call_line).value_or(0));
    Dwarf_Files* files = nullptr;
    if (const auto index = number_of(inlined, DW_AT_call_file);
        index && dwarf_getsrcfiles(&unit, &files, nullptr) == 0)
        frame.file = full_path(unit, dwarf_filesrc(files, *index, nullptr, nullptr));
    return frame;
}

std::string_view symbol_of(Dwarf_Die& function)
{
    Dwarf_Attribute attribute;
    for (const unsigned name : {DW_AT_linkage_name, DW_AT_name}) {
        if (const char* text = dwarf_formstring(dwarf_attr_integrate(&function, name, &attribute)))
            return text;
    }
    return {};
}

/// DWARF 5 and its GNU forerunner spell the same differently.
std::string_view find_callee(Dwarf_Die& scope, std::uint64_t return_address, int depth)
{
    std::string_view found;
    for_each_child(scope, [&](Dwarf_Die& child) {
        const int tag = dwarf_tag(&child);
        const bool is_gnu = tag == DW_TAG_GNU_call_site;
        Dwarf_Attribute attribute;
        Dwarf_Addr address = 0;
        Dwarf_Die origin;
        if (!is_gnu && tag != DW_TAG_call_site) {
            if (found.empty() && depth < deepest_nesting)
                found = find_callee(child, return_address, depth + 1);
        } else if (dwarf_formaddr(
                       dwarf_attr(&child,
                                  is_gnu ? unsigned{DW_AT_low_pc} : unsigned{DW_AT_call_return_pc},
                                  &attribute),
                       &address) == 0 &&
                   address == return_address &&
                   dwarf_formref_die(dwarf_attr(&child,
                                                is_gnu ? unsigned{DW_AT_abstract_origin}
                                                       : unsigned{DW_AT_call_origin},
                                                &attribute),
                                     &origin) != nullptr) {
            found = symbol_of(origin);
        }
    });
    return found;
}

} // namespace

SourceLines::SourceLines(const ElfFile& file, std::unique_ptr<ElfFile> shared)
    : file_(std::in_place, file, std::move(shared)), dwarf_(file_->handle())
{
    index_units();
}

SourceLines::SourceLines(Dwarf* dwarf) : dwarf_(dwarf)
{
    index_units();
}

void SourceLines::index_units()
{
    // Clang writes no .debug_aranges, so ask the units. Asking for their split halves as well
    // would make libdw open whatever paths they name.
    std::vector<Piece> pieces;
    Dwarf_Die die;
    for (Dwarf_CU* unit = nullptr;
         dwarf_get_units(dwarf_, unit, &unit, nullptr, nullptr, &die, nullptr) == 0;) {
        if (die.addr != nullptr)
            add_pieces(die, pieces);
    }
    unit_index_ = RangeIndex(pieces);
}

void SourceLines::add_pieces(Dwarf_Die& die, std::vector<Piece>& pieces)
{
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    for (std::ptrdiff_t next = 0; pieces.size() < most_pieces &&
                                  (next = dwarf_ranges(&die, next, &base, &start, &end)) > 0;) {
        // Linkers leave the code that they discard at address 0 or 1.
        if (start > 1 && start < end)
            pieces.push_back({{start, end}, die});
    }
}

void SourceLines::add_functions(Dwarf_Die& scope, bool thorough, int depth, std::vector<Piece>& out)
{
    for_each_child(scope, [&](Dwarf_Die& child) {
        const int tag = dwarf_tag(&child);
        if (tag == DW_TAG_subprogram)
            add_pieces(child, out);
        if (depth < deepest_nesting && (thorough || tag == DW_TAG_namespace))
            add_functions(child, thorough, depth + 1, out);
    });
}

void SourceLines::add_inlines(Dwarf_Die& scope, int depth, std::vector<Piece>& out)
{
    for_each_child(scope, [&](Dwarf_Die& child) {
        const int tag = dwarf_tag(&child);
        if (tag == DW_TAG_inlined_subroutine)
            add_pieces(child, out);
        if (depth < deepest_nesting &&
            (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block ||
             tag == DW_TAG_try_block || tag == DW_TAG_catch_block))
            add_inlines(child, depth + 1, out);
    });
}

const SourceLines::Piece* SourceLines::function_at(Dwarf_Die& unit, std::uint64_t address)
{
    // Most functions are at the top of their unit. Lambdas and the like can be anywhere.
    const auto [entry, is_new] = units_.try_emplace(unit.addr);
    Unit& known = entry->second;
    const auto index = [&](bool thorough) {
        std::vector<Piece> pieces;
        add_functions(unit, thorough, 0, pieces);
        known = {RangeIndex(pieces), thorough};
    };
    if (is_new)
        index(false);
    if (!known.thorough && known.functions.find(address) == nullptr)
        index(true);
    return known.functions.find(address);
}

const std::vector<SourceLines::Piece>& SourceLines::inlines_of(Dwarf_Die function)
{
    const auto [entry, is_new] = inlines_.try_emplace(function.addr);
    if (is_new)
        add_inlines(function, 0, entry->second);
    return entry->second;
}

void SourceLines::add_definitions(Dwarf_Die& scope, int depth)
{
    for_each_child(scope, [&](Dwarf_Die& child) {
        const int tag = dwarf_tag(&child);
        if (tag == DW_TAG_subprogram &&
            (dwarf_hasattr(&child, DW_AT_low_pc) != 0 || dwarf_hasattr(&child, DW_AT_ranges) != 0))
            definitions_.insert(symbol_of(child));
        if (tag == DW_TAG_namespace && depth < deepest_nesting)
            add_definitions(child, depth + 1);
    });
}

bool SourceLines::defines(std::string_view symbol)
{
    // The empty name marks the set as made.
    if (definitions_.insert("").second) {
        Dwarf_Die die;
        for (Dwarf_CU* unit = nullptr;
             dwarf_get_units(dwarf_, unit, &unit, nullptr, nullptr, &die, nullptr) == 0;)
            add_definitions(die, 0);
    }
    return definitions_.contains(symbol);
}

std::string SourceLines::callee_before(std::uint64_t return_address)
{
    const Piece* unit_piece = unit_index_.find(return_address - 1);
    Dwarf_Die die = unit_piece != nullptr ? unit_piece->die : Dwarf_Die{};
    const Piece* function = unit_piece != nullptr ? function_at(die, return_address - 1) : nullptr;
    if (function == nullptr)
        return {};
    die = function->die;
    return std::string(find_callee(die, return_address, 0));
}

CodeName SourceLines::describe(std::uint64_t address)
{
    const Piece* unit_piece = unit_index_.find(address);
    if (unit_piece == nullptr)
        return {};
    Dwarf_Die unit = unit_piece->die;

    // From the outside in: each function is at the line where it calls the next.
    CodeName name;
    std::string function;
    if (const Piece* outer = function_at(unit, address)) {
        name.symbol = function = names_.name(outer->die);
        name.start = outer->start;
        for (const Piece& inlined : inlines_of(outer->die)) {
            if (!inlined.contains(address) || name.source.size() == deepest_nesting)
                continue;
            name.source.push_back(call_site(unit, inlined.die));
            name.source.back().function = std::exchange(function, names_.name(inlined.die));
        }
    }
    SourceFrame innermost = line_at(unit, address);
    innermost.function = std::move(function);
    if (!name.source.empty() || !innermost.file.empty())
        name.source.push_back(std::move(innermost));
    std::ranges::reverse(name.source);
    return name;
}

} // namespace cctrace
