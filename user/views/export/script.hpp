// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "profile/chain_mapper.hpp"
#include "profile/filter.hpp"
#include "views/output_file.hpp"

namespace cctrace {

struct ScriptOptions {
    Detail detail; ///< which frames to print
    bool lines = false;
    bool wakers = false; ///< print their chains as samples
};

/// Prints samples in time order, in the text format of `perf script`.
void write_script(const Recording& recording, const Filter& filter, const ScriptOptions& options,
                  OutputFile& output);

} // namespace cctrace
