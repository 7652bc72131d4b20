// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "cli/options.hpp"
#include "push/pusher.hpp"
#include "record/recorder.hpp"

namespace cctrace {

/// The options of `record` that make it run for long: --rotate, --last and --push.
class SegmentOptions {
public:
    void add(Options& options);
    /// `plan` has its events, triggers and spans. Throws Error.
    void apply(const Options& options, RecordPlan& plan) const;

private:
    void check_combination(const Options& options, const RecordPlan& plan) const;
    void read_rotation(SegmentPlan& plan) const;
    [[nodiscard]] Numbering read_keep() const;
    [[nodiscard]] PushPlan read_push(const Options& options) const;

    std::string rotate_;
    std::string keep_;
    std::string last_;
    std::vector<std::string> triggers_;
    std::string url_;
    std::string interval_ = "15s";
    std::vector<std::string> labels_;
    std::string credentials_;
    std::string tenant_;
    std::string authorities_;
};

/// The length of a segment; a bare number is in seconds. Throws Error if it is out of range.
std::chrono::nanoseconds parse_interval(std::string_view option, std::string_view text);

} // namespace cctrace
