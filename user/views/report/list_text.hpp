// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "views/report/report.hpp"
#include "views/report/report_page.hpp"

namespace cctrace {

/// Prints what a part has of spans, leaks and histograms.
void print_lists(ReportPage& page, const Report::Part& part);

} // namespace cctrace
