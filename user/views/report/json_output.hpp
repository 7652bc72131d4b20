// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "profile/comparison.hpp"
#include "views/report/report.hpp"

// Documentation/reading.md describes both documents. Members may be added, but never changed.

namespace cctrace {

std::string to_json(const Report& report);
std::string to_json(const Comparison& comparison);

} // namespace cctrace
