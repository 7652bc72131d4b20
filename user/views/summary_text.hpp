// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "recording/summary.hpp"

namespace cctrace {

/// Lines of plain text, each with its newline.
std::string summary_text(const Summary& summary);

} // namespace cctrace
