// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "arch/architecture.hpp"
#include "binary/fde_table.hpp"

namespace cctrace {

/// Fills the gaps of `code` with the rules of the FDEs that cover it, at a bounded cost.
void fill_from_fdes(const Architecture& arch, FdeTable& table, CodeWindow& code);

} // namespace cctrace
