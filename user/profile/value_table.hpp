// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "profile/measure.hpp"

#include <map>

namespace cctrace {

/// Weights by the text of a value, which is escaped.
using ValueTable = std::map<std::string, std::uint64_t>;

ValueTable weigh_by_cpu(const Recording& recording, const Filter& filter, const Measure& measure);

/// Samples of events without the field are left out.
ValueTable weigh_by_field(const Recording& recording, const Filter& filter, const Measure& measure,
                          const std::string& field);

/// Throws Error unless an event that passes the filter has this field.
void require_field(const Recording& recording, const Filter& filter, const std::string& field);

} // namespace cctrace
