// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "profile/chain_mapper.hpp"
#include "profile/filter.hpp"
#include "views/output_file.hpp"

namespace cctrace {

/// Writes each sample that passes the filter, of every event, in the format of `perf record`.
/// Of the detail, only the choice of halves counts.
void write_perf_data(const Recording& recording, const Filter& filter, const Detail& detail,
                     OutputFile& output);

} // namespace cctrace
