// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "naming/name_source.hpp"

#include <memory>

namespace cctrace {

/// Null for a kind that has no names.
std::unique_ptr<NameSource> make_name_source(FileKind kind, Naming& naming);

} // namespace cctrace
