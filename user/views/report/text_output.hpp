// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "profile/comparison.hpp"
#include "views/report/report.hpp"
#include "views/report/report_page.hpp"

namespace cctrace {

std::string to_text(const Report& report, const TextStyle& style);
std::string to_text(const Comparison& comparison, const TextStyle& style);

} // namespace cctrace
