// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "cli/options.hpp"
#include "record/recorder.hpp"

namespace cctrace {

/// The options of `perf record` that are not cctrace's own. It must outlive the Options.
class RecordHabits {
public:
    void add(Options& options);
    /// Throws Error for what cannot be honoured.
    void apply(RecordPlan& plan) const;

private:
    std::vector<std::string> call_graphs_;
    std::vector<std::string> pages_;
    std::vector<std::string> clocks_;
    bool all_cpus_ = false;
    bool all_user_ = false;
    bool all_kernel_ = false;
};

} // namespace cctrace
