// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "terminal/terminal.hpp"

namespace cctrace {

/// Shows text in $PAGER, or else in less, and waits until the user has left it. Returns false,
/// having shown nothing, if the text fits the window, there is no window, or there is no pager.
bool show_in_pager(std::string_view text, const Terminal& terminal);

} // namespace cctrace
