// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "recording/summary.hpp"

namespace cctrace {

/// Lines of plain text, each with its newline. `explainer` is where the causes can be found.
std::string summary_text(const Summary& summary, std::string_view explainer = "'cctrace explain'");

/// "99.2% complete, 0.8% incomplete"
std::string completeness(const Summary& summary);

/// "1,024 samples in 5.00 s, 100.0% complete, 3 lost"
std::string summary_line(const Summary& summary, Nanoseconds duration);

/// What is missing from a file, whose name is escaped.
std::vector<std::string> damage_warnings(const Damage& damage, std::string_view file);

} // namespace cctrace
