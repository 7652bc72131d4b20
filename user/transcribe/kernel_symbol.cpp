// SPDX-License-Identifier: GPL-2.0-only
#include "transcribe/kernel_symbol.hpp"

#include <charconv>

namespace cctrace {

KernelSymbol parse_kernel_symbol(std::string_view text, std::uint64_t address)
{
    constexpr std::string_view plus = "+0x";

    KernelSymbol symbol{{{}, address, {}}, {}};
    if (const std::size_t space = text.find(" ["); space != text.npos) {
        symbol.module = text.substr(space + 1);
        text = text.substr(0, space);
    }
    if (const std::size_t end = text.rfind(plus); end != text.npos) {
        std::uint64_t offset = 0;
        std::from_chars(text.data() + end + plus.size(), text.data() + text.size(), offset, 16);
        symbol.name = {std::string(text.substr(0, end)), address - offset, {}};
    }
    return symbol;
}

} // namespace cctrace
