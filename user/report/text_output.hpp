// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "report/comparison.hpp"
#include "report/report.hpp"
#include "report/terminal.hpp"

namespace cctrace {

struct TextStyle {
    Terminal terminal;
    bool full_names = false; ///< else see shorten()
};

std::string to_text(const Report& report, const TextStyle& style);
std::string to_text(const Comparison& comparison, const TextStyle& style);

} // namespace cctrace
