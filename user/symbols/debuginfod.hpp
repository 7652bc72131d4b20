// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/unique_fd.hpp"

#include <string>

namespace cctrace {

/// What the servers in DEBUGINFOD_URLS, or their cache, give as the debug file of a build id.
/// Empty if there is none. Safe on any thread.
UniqueFd ask_debuginfod(const std::string& build_id);

} // namespace cctrace
