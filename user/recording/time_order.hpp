// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "recording/model.hpp"

namespace cctrace {

/// Visits the samples of one chunk, always in the same order.
using ChunkSource = std::function<void(std::size_t chunk, const SampleVisitor&)>;

/// Visits the samples of all chunks by time, holding about `memory` bytes of them at once.
///
/// No bound on disorder would hold, since a wait is written at its end and sorted by its start.
/// So this goes in rounds, each of which takes the earliest samples that fit, and reads only the
/// chunks that may have some.
void visit_by_time(std::size_t chunks, const ChunkSource& source, std::size_t memory,
                   const SampleVisitor& visit);

} // namespace cctrace
