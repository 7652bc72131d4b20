// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <elfutils/libdw.h>

#include <string>
#include <unordered_map>
#include <vector>

namespace cctrace {

/// Spells the functions that DWARF describes, and remembers them. For one thread at a time.
class DwarfNames {
public:
    /// The mangled name if there is one, else the name with its namespaces and classes.
    const std::string& name(Dwarf_Die function);

private:
    const std::vector<Dwarf_Die>& children_of(Dwarf_Die& scope);
    std::string scopes_around(Dwarf_Die& target);
    std::string spell(Dwarf_Die& function, Dwarf_Die& declaration);

    std::unordered_map<const void*, std::vector<Dwarf_Die>> children_; ///< by the scope's address
    std::unordered_map<const void*, std::string> names_; ///< by the address of the declaration
};

} // namespace cctrace
