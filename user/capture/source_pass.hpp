// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "capture/device.hpp"
#include "capture/seen_code.hpp"
#include "capture/shared_writer.hpp"

namespace cctrace {

/// Adds inlined functions and source lines to the names of a recording, with a progress bar.
/// It gives up once `cancel_fd` is readable. The caller must be the only thread.
void add_source_lines(const Device& device, const SeenCode& code, SharedWriter& writer,
                      int cancel_fd);

} // namespace cctrace
