// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "cli/options.hpp"
#include "views/report/text_output.hpp"

namespace cctrace {

/// The options of the commands that print tables. It must outlive the Options.
class PresentationOptions {
public:
    void add(Options& options);

    // These throw Error for a value that makes no sense.
    [[nodiscard]] TextStyle style(const Options& options) const;
    [[nodiscard]] bool by_total() const;
    /// The names of the tables that perf's keys for --sort ask for.
    [[nodiscard]] std::vector<std::string> tables() const;

    /// Prints text that was laid out in `style`, through the pager if it is long.
    void print(std::string_view text, const TextStyle& style) const;

    [[nodiscard]] bool json() const { return json_; }
    /// JSON is for programs, which get every row unless they ask for fewer.
    [[nodiscard]] std::size_t limit(const Options& options) const;

private:
    [[nodiscard]] std::vector<std::string> sort_keys() const;

    std::string sort_ = "self";
    std::string color_ = "auto";
    unsigned limit_ = 20;
    unsigned width_ = 0;
    bool full_names_ = false;
    bool json_ = false;
    bool children_ = false;
    bool no_pager_ = false;
};

} // namespace cctrace
