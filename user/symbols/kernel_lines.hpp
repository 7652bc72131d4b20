// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "recording/model.hpp"
#include "symbols/debug_search.hpp"
#include "symbols/source_lines.hpp"

#include <elfutils/libdwfl.h>

namespace cctrace {

/// The build id of the running kernel or of a loaded module, in hexadecimal; or empty.
std::string running_build_id(const File& file);

/// Finds inlined functions and lines in the kernel or in one module. Code is located by the symbol
/// that the running kernel gave it, so it does not matter where it was loaded. For one thread.
class KernelLines {
public:
    /// Uses only a file with the build id of `file`, whose layout is the kernel's release.
    KernelLines(const File& file, const DebugSearch& search);

    /// Returns `name`, with its source if that can be found.
    CodeName with_source(CodeName name, std::uint64_t address);

private:
    [[nodiscard]] std::optional<Range> function_of(const CodeName& name) const;

    /// libdwfl, since a module's DWARF must be relocated.
    std::unique_ptr<Dwfl, decltype(&dwfl_end)> dwfl_{nullptr, dwfl_end};
    std::unordered_multimap<std::string_view, Range> functions_;
    std::optional<SourceLines> lines_;
    Dwarf_Addr bias_ = 0;
};

} // namespace cctrace
