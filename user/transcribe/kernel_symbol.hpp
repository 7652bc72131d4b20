// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/code_name.hpp"

#include <string>
#include <string_view>

namespace cctrace {

struct KernelSymbol {
    CodeName name;
    std::string module; ///< "[ext4]", or empty
};

/// Reads the text of struct cctrace_symbol, whose offset is that of `address`.
KernelSymbol parse_kernel_symbol(std::string_view text, std::uint64_t address);

} // namespace cctrace
