// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "unwind/table.h"
#include "unwind/table_compiler.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <span>
#include <stdexcept>
#include <unordered_map>

namespace cctrace::test {

inline UniqueFd open_file(const std::string& path)
{
    UniqueFd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file)
        throw std::runtime_error("cannot open " + path);
    return file;
}

inline UniqueFd memory_file(std::span<const std::uint8_t> bytes)
{
    UniqueFd file(::memfd_create("test", MFD_CLOEXEC));
    if (::write(file.get(), bytes.data(), bytes.size()) != static_cast<ssize_t>(bytes.size()))
        throw std::runtime_error("cannot write a file in memory");
    return file;
}

/// Stands in for the module: it compiles pieces on demand, validates them and keeps them.
class CompiledFile {
public:
    explicit CompiledFile(UniqueFd file, std::function<UniqueFd()> find_debug_file = {})
        : compiler(std::move(file), std::move(find_debug_file))
    {
    }

    const cctrace_piece* piece_at(std::uint64_t offset)
    {
        auto& bytes = pieces_[offset >> CCTRACE_PIECE_SHIFT];
        const auto piece = [&] { return reinterpret_cast<const cctrace_piece*>(bytes.data()); };
        if (bytes.empty()) {
            bytes = compiler.compile(offset >> CCTRACE_PIECE_SHIFT);
            if (!cct_piece_valid(piece(), bytes.size()))
                throw std::logic_error("the compiler made an invalid piece");
        }
        return piece();
    }

    const cctrace_rule& rule_at(std::uint64_t offset)
    {
        return *cct_piece_rule(piece_at(offset), offset);
    }

    TableCompiler compiler;

private:
    std::unordered_map<std::uint32_t, std::vector<std::byte>> pieces_;
};

} // namespace cctrace::test
