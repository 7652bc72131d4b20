// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "cli/options.hpp"
#include "record/span_setup.hpp"

namespace cctrace {

/// The options of `record` that ask for slow spans and for leaks.
class SpanOptions {
public:
    void add(Options& options);
    /// `plan` has its requests, which Options::in_order() pairs with their filters. Throws Error.
    void apply(const Options& options, SpanPlan& plan) const;

private:
    void read_leaks(SpanPlan& plan) const;

    std::vector<std::string> slow_;
    std::vector<std::string> leaks_;
    std::string min_time_ = "10";
    std::string min_age_ = "0";
    std::string capacity_;
};

} // namespace cctrace
