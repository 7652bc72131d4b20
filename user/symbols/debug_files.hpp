// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "binary/elf_file.hpp"
#include "symbols/debug_search.hpp"
#include "symbols/elf_identity.hpp"

#include <memory>
#include <string>

namespace cctrace {

// Each gives null unless it finds a file that matches.

/// The binary itself, at its old path or among the user's files.
std::unique_ptr<ElfFile> open_binary(const ElfIdentity& binary, const std::string& path,
                                     const DebugSearch& search);

/// A local file with the binary's DWARF, or failing that with its symbol table.
std::unique_ptr<ElfFile> open_debug_file(const ElfIdentity& binary, const std::string& path,
                                         const DebugSearch& search);

/// The same from debuginfod.
std::unique_ptr<ElfFile> download_debug_file(const std::string& build_id,
                                             const DebugSearch& search);

/// The file to which dwz moved the DWARF that `debug` shares with others. It may be downloaded.
std::unique_ptr<ElfFile> open_shared_dwarf(const ElfFile& debug, const DebugSearch& search);

/// The symbols that are packed into .gnu_debugdata.
std::unique_ptr<ElfFile> open_mini_debug_info(const ElfFile& binary);

/// The local debug file that matches the ELF file `fd`, which its process knew as `path`.
/// Empty if there is none. Safe on any thread.
UniqueFd find_debug_file(int fd, const std::string& path, const DebugSearch& search = {});

} // namespace cctrace
