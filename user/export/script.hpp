// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "report/filter.hpp"

#include <cstdio>

namespace cctrace {

struct ScriptOptions {
    bool inlined = true;
    bool lines = false;
    bool wakers = false; ///< print their chains as samples
};

/// Prints samples in time order, in the text format of `perf script`.
void write_script(const Recording& recording, const Filter& filter, const ScriptOptions& options,
                  std::FILE* stream);

} // namespace cctrace
