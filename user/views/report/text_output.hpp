// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "profile/comparison.hpp"
#include "terminal/terminal.hpp"
#include "views/report/report.hpp"

namespace cctrace {

struct TextStyle {
    Terminal terminal;
    bool full_names = false; ///< else see shorten()
};

std::string to_text(const Report& report, const TextStyle& style);
std::string to_text(const Comparison& comparison, const TextStyle& style);

} // namespace cctrace
