// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "views/report/report.hpp"
#include "views/report/report_page.hpp"

namespace cctrace {

/// The text of a brief report, with as much as fits the window, or 60 lines if that is smaller.
/// It never has more than 120.
std::string fit_to_screen(const Report& report, TextStyle style);

} // namespace cctrace
