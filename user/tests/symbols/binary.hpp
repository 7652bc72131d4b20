// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "symbols/elf_symbols.hpp"

#include <map>
#include <string>
#include <vector>

namespace cctrace {

/// The absolute path of one of the binaries that rules.mk builds.
std::string built(const std::string& name);

/// The names of a file, with no help from the system's debug files or from servers.
ElfSymbols symbols_of(const std::string& path, std::vector<std::string> directories = {});

/// "inner:9 middle:14 outer:20", demangled.
std::string frames_of(const CodeName& name);

/// Where an unstripped binary's functions are, according to binutils.
class Binary {
public:
    struct Function {
        std::uint64_t offset = 0;
        std::uint64_t size = 0;
        std::uint64_t address = 0;
    };

    explicit Binary(std::string path);

    [[nodiscard]] const std::string& path() const { return path_; }
    /// By its demangled name.
    const Function& operator[](const std::string& name) const { return functions_.at(name); }
    /// The offset to which a function's first instruction jumps.
    [[nodiscard]] std::uint64_t jump_target(const std::string& name) const;

    /// frames_of() for each byte of a function.
    [[nodiscard]] std::vector<std::string> frames_by_addr2line(const std::string& name) const;
    std::vector<std::string> frames_by(ElfSymbols& symbols, const std::string& name) const;

private:
    std::string path_;
    std::map<std::string, Function> functions_;
};

} // namespace cctrace
