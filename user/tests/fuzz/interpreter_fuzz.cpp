// SPDX-License-Identifier: GPL-2.0-only
// The input is an ELF file, which may be an interpreter.
#include "runtimes/interpreter.hpp"
#include "tests/unwind/compiled_file.hpp"

#include <cstdlib>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size)
{
    using namespace cctrace;
    const auto file = ElfFile::open(test::memory_file({data, size}));
    const Interpreter found = file ? find_interpreter(*file, "python3") : Interpreter();
    if (found.runtime && !found.problem.empty())
        std::abort();
    return 0;
}
