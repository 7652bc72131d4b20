// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/channel.hpp"

namespace cctrace {

/// The life of a process that reads traced files: it takes a jobs::Setup, and then answers jobs.
/// `cache` is the folder of a PieceCache, or empty.
void serve_jobs(const std::string& cache, Channel& channel);

} // namespace cctrace
