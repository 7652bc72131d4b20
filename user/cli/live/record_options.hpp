// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "cli/live/record_habits.hpp"
#include "cli/live/record_spans.hpp"

namespace cctrace {

/// The options that `record` and `top` share, and their checks. It borrows the Options.
class RecordOptions {
public:
    struct Use {
        std::string_view command;
        bool all_by_default = false; ///< else there must be a target
    };

    RecordOptions(Options& options, const Use& use);

    /// After Options::parse(). Throws Error.
    RecordPlan plan(const Arguments& arguments);

private:
    void read_events();
    void read_rate();
    void read_targets();
    void read_conditions();
    void read_times();
    void read_modes();
    void read_limits();
    void read_cache();

    Options& options_;
    Use use_;
    RecordPlan plan_;
    SpanOptions spans_;
    RecordHabits habits_;
    Arguments arguments_;
    std::vector<std::string> repeated_; ///< their order matters, so see Options::in_order()
    std::string hz_;
    std::string period_;
    std::vector<std::string> pids_;
    std::vector<std::string> tids_;
    std::string user_;
    std::string delay_ = "0";
    std::string cgroup_;
    std::string cpus_;
    std::string duration_;
    std::string unwind_ = "auto";
    std::string min_wait_ = "0";
    std::string max_pause_;
    std::string max_overhead_;
    std::string buffer_size_;
    std::string table_memory_;
    bool off_cpu_ = false;
    bool wakers_ = false;
    bool no_python_ = false;
    bool no_wait_ = false;
    bool no_debuginfo_ = false;
    bool check_ = false;
};

/// record(), with a shell's status for a command that cannot be run.
int run_plan(const RecordPlan& plan);

} // namespace cctrace
