// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/code_name.hpp"
#include "symbols/debug_search.hpp"
#include "symbols/elf_identity.hpp"

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cctrace {

/// Names the code of one ELF file, by offsets in that file.
///
/// It owns the file and its debug files, and reads each table when it is first needed. The files
/// are untrusted: a bad one gives no names, and nothing throws. Once the file has been changed,
/// every name is empty, so keep the ones from before. One thread at a time may use an object.
class ElfSymbols {
public:
    /// For an open file, which its process knew as `path`. The file position is left alone.
    ElfSymbols(UniqueFd file, std::string path, DebugSearch search = {});
    /// For a file that a recording describes, from whichever matching files can be found now.
    ElfSymbols(std::string path, std::string build_id, std::string_view layout, DebugSearch search);
    ElfSymbols(ElfSymbols&&) noexcept;
    ElfSymbols& operator=(ElfSymbols&&) noexcept;
    ~ElfSymbols();

    /// In hexadecimal, or empty.
    [[nodiscard]] const std::string& build_id() const { return identity().build_id; }
    /// What the second constructor needs besides the build id.
    [[nodiscard]] std::string layout() const { return identity().layout(); }

    /// Whether the binary itself has source lines.
    [[nodiscard]] bool has_own_dwarf() const;

    /// The symbol alone; this reads no DWARF and uses no network. Unless `exact`, the offset is
    /// a return address, and it is the call before it that is named.
    CodeName name(std::uint64_t offset, bool exact) { return names({{{offset, exact}}})[0]; }

    struct Place {
        std::uint64_t offset = 0;
        bool exact = false;
    };
    /// As name(), but asks only once whether the file has changed.
    std::vector<CodeName> names(std::span<const Place> places, bool with_source = false);

    /// With inlined functions and lines as well. This may download a debug file, and keeps the
    /// DWARF in memory until the object goes.
    CodeName name_with_source(std::uint64_t offset, bool exact)
    {
        return names({{{offset, exact}}}, true)[0];
    }

    struct Function {
        std::string symbol;
        std::uint64_t offset = 0;
        bool indirect = false; ///< an IFUNC: this code only chooses the implementation
    };
    /// The functions with this name, which may be mangled, demangled, or lack its parameters.
    std::vector<Function> functions_named(std::string_view name);

private:
    class Sources;
    [[nodiscard]] const ElfIdentity& identity() const;

    std::unique_ptr<Sources> sources_;
};

} // namespace cctrace
