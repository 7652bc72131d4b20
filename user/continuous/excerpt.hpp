// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "record/segment_sink.hpp"

namespace cctrace {

/// Writes some segments as one numbered file, and returns its name, escaped. Throws Error.
/// The header is the first one's, with these triggers and notes.
std::string write_excerpt(Destination& destination, std::span<const SharedSegment> segments,
                          std::vector<Trigger> triggers, std::vector<std::string> notes,
                          const ThreadTest& wanted = {});

} // namespace cctrace
