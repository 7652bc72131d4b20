// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/dwarf_names.hpp"

#include <dwarf.h>

#include <algorithm>

namespace cctrace {
namespace {

constexpr int longest_chain = 16;
constexpr int deepest_scope = 64;

const char* text_of(Dwarf_Die& die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(&die, name, &attribute));
}

/// The entry that stands where the source declares the function.
Dwarf_Die declaration_of(Dwarf_Die die)
{
    for (int step = 0; step < longest_chain; ++step) {
        Dwarf_Attribute link;
        Dwarf_Die next;
        if ((dwarf_attr(&die, DW_AT_abstract_origin, &link) == nullptr &&
             dwarf_attr(&die, DW_AT_specification, &link) == nullptr) ||
            dwarf_formref_die(&link, &next) == nullptr)
            break;
        die = next;
    }
    return die;
}

bool is_c(Dwarf_Die& unit)
{
    const int language = dwarf_srclang(&unit);
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
           language == DW_LANG_C11 || language == DW_LANG_Go;
}

/// What a scope adds to the names inside it, spelled as the demangler would.
std::string prefix_of(Dwarf_Die& scope)
{
    const char* name = dwarf_diename(&scope);
    switch (dwarf_tag(&scope)) {
    case DW_TAG_namespace:
        return std::string(name != nullptr ? name : "(anonymous namespace)") + "::";
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
    case DW_TAG_subprogram:
        return std::string(name != nullptr ? name : "{unnamed type}") + "::";
    default:
        return {};
    }
}

} // namespace

const std::vector<Dwarf_Die>& DwarfNames::children_of(Dwarf_Die& scope)
{
    const auto [entry, is_new] = children_.try_emplace(scope.addr);
    Dwarf_Die child;
    for (int status = is_new ? dwarf_child(&scope, &child) : 1; status == 0;
         status = dwarf_siblingof(&child, &child))
        entry->second.push_back(child);
    return entry->second;
}

/// Entries do not point to their parents. But they are stored in order, so the way down to one
/// leads through the last child that does not come after it.
std::string DwarfNames::scopes_around(Dwarf_Die& target)
{
    Dwarf_Die scope;
    if (dwarf_diecu(&target, &scope, nullptr, nullptr) == nullptr || is_c(scope))
        return {};
    std::string prefix;
    for (int depth = 0; depth < deepest_scope; ++depth) {
        const auto& children = children_of(scope);
        const auto after = std::ranges::upper_bound(children, target.addr, {}, &Dwarf_Die::addr);
        if (after == children.begin())
            break;
        const Dwarf_Die child = *std::prev(after);
        if (child.addr == target.addr)
            return prefix;
        scope = child;
        prefix += prefix_of(scope);
    }
    return {};
}

std::string DwarfNames::spell(Dwarf_Die& function, Dwarf_Die& declaration)
{
    for (const unsigned attribute : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name}) {
        // In C this is an assembler name, such as the C library's __GI_ aliases.
        const char* mangled = text_of(function, attribute);
        if (mangled != nullptr && mangled[0] == '_' && (mangled[1] == 'Z' || mangled[1] == 'R'))
            return mangled;
    }
    const char* name = text_of(function, DW_AT_name);
    return name != nullptr ? scopes_around(declaration) + name : std::string();
}

const std::string& DwarfNames::name(Dwarf_Die function)
{
    Dwarf_Die declaration = declaration_of(function);
    const auto [entry, is_new] = names_.try_emplace(declaration.addr);
    if (is_new)
        entry->second = spell(function, declaration);
    return entry->second;
}

} // namespace cctrace
