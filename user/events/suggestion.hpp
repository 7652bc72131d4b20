// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cctrace {

/// "did you mean 'A' or 'B'?", naming the events that `typed` is most like. Empty if none is.
std::string suggest_event(std::string_view typed, const std::vector<std::string>& events);

} // namespace cctrace
