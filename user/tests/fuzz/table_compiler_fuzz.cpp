// SPDX-License-Identifier: GPL-2.0-only
// The input is an ELF file, and its own debug file. Each piece must pass the validator.
#include "tests/unwind/compiled_file.hpp"

#include <algorithm>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size)
{
    using namespace cctrace::test;
    const auto open = [&] { return memory_file({data, size}); };
    CompiledFile file(open(), open);
    const auto pieces = file.compiler.code_pieces();
    for (const std::uint64_t piece : std::span(pieces).first(std::min(pieces.size(), 2UL)))
        file.piece_at(piece << CCTRACE_PIECE_SHIFT);
    for (const std::uint64_t offset : {0x1040, 0x1149, 0x5000}) {
        if (!file.compiler.is_false_return(offset))
            std::ignore = file.compiler.is_borne_out(offset);
    }
    return 0;
}
