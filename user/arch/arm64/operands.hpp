// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "arch/architecture.hpp"

namespace cctrace::arm64 {

// As in Architecture.
std::string fetch_argument(unsigned number);
std::optional<std::string> fetch_operand(std::string_view operand, const LocateSymbol& locate);

} // namespace cctrace::arm64
