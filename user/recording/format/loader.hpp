// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "recording/format/contents.hpp"

namespace cctrace::format {

/// Reads a file to its end. Throws Malformed if that would take too much memory for its size.
Contents load_contents(ChunkReader& chunks, std::uint64_t file_size);

} // namespace cctrace::format
