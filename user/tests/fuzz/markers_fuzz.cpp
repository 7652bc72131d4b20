// SPDX-License-Identifier: GPL-2.0-only
// The input is an ELF file, whose USDT markers are read.
#include "arch/arm64/operands.hpp"
#include "arch/x86/operands.hpp"
#include "base/text.hpp"
#include "binary/markers.hpp"
#include "tests/unwind/compiled_file.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size)
{
    using namespace cctrace;
    const auto file = ElfFile::open(test::memory_file({data, size}));
    for (const Marker& marker : file ? markers_of(*file) : std::vector<Marker>()) {
        for (const std::string& operand : split(marker.arguments, " @")) {
            x86::fetch_operand(operand, [](std::string_view name) { return name.size(); });
            arm64::fetch_operand(operand, {});
        }
    }
    return 0;
}
