// SPDX-License-Identifier: GPL-2.0-only
// The input is an ELF file, whose code is named with symbols, stubs and DWARF.
#include "base/demangle.hpp"
#include "symbols/elf_identity.hpp"
#include "symbols/elf_symbols.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size)
{
    using namespace cctrace;
    UniqueFd file(::memfd_create("input", 0));
    if (::write(file.get(), data, size) != static_cast<ssize_t>(size))
        std::abort();

    DebugSearch search;
    search.directories.clear();
    search.debuginfod = false;
    ElfSymbols symbols(std::move(file), "/nonexistent/input", search);
    const ElfIdentity identity = ElfIdentity::parse(symbols.build_id(), symbols.layout());
    if (identity.segments.empty())
        return 0;

    const ElfIdentity::Segment& code = identity.segments.front();
    for (std::uint64_t at = 0; at < std::min<std::uint64_t>(code.size, 1024); at += 7)
        demangle(symbols.name_with_source(code.offset + at, at % 2 == 0).symbol);
    symbols.functions_named("shop::pay");
    return 0;
}
