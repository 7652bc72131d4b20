// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "naming/name_source.hpp"

namespace cctrace {

/// Finds the inlined functions and source lines of a recording's locations, with a progress bar.
/// It gives up once `cancel_fd` is readable. The caller must be the only thread.
Findings find_source_lines(const Device& device, const SeenCode& code, int cancel_fd);

} // namespace cctrace
