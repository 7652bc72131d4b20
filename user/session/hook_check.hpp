// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <cstdint>
#include <functional>

namespace cctrace {

/// Maps, protects and moves a page, and throws Error unless each step raises `seen`, the module's
/// count of this thread's changes. A hook that is silent would leave frames charged to old files.
void check_mapping_hooks(const std::function<std::uint32_t()>& seen);

} // namespace cctrace
