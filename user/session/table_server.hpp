// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "session/device.hpp"
#include "session/open_files.hpp"
#include "unwind/table_compiler.hpp"

#include <string>
#include <vector>

namespace cctrace {

/// A compiler for the file, which turns to its separate debug file where it must.
TableCompiler compiler_for(CodeFile file);

/// Compiles the pieces of unwind tables that a session needs. For one thread at a time.
class TableServer {
public:
    explicit TableServer(const Device& device);

    /// Loads the tables of the vDSO, libc and the loader, which nearly every chain runs through.
    void preload_system();
    /// Loads a file's whole table, unless that has more than `most_pieces`.
    void preload(const std::string& path, std::size_t most_pieces);

    /// Answers until no piece is wanted. A thread is waiting, so every request gets an answer:
    /// a file that cannot be read or understood has "no unwind data".
    void serve();

private:
    TableCompiler& compiler(std::uint32_t file);
    void preload(std::uint32_t file, std::size_t most_pieces);
    void load(cctrace_piece_id id);

    const Device& device_;
    std::vector<std::byte> empty_piece_;
    OpenFiles<TableCompiler> compilers_;
};

} // namespace cctrace
