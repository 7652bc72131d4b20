// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/text.hpp"

#include <fmt/core.h>

namespace cctrace {

/// Tells of a run of numbered files, however long it is.
class WrittenFiles {
public:
    void add(const std::string& label)
    {
        last_ = label;
        first_ = count_++ == 0 ? label : first_;
    }

    [[nodiscard]] std::uint64_t count() const { return count_; }

    /// A line, or nothing.
    [[nodiscard]] std::string news() const
    {
        if (count_ <= 1)
            return count_ == 0 ? "" : fmt::format("Wrote {}\n", last_);
        return fmt::format("Wrote {}, {} to {}\n", format_count(count_, "file"), first_, last_);
    }

private:
    std::uint64_t count_ = 0;
    std::string first_;
    std::string last_;
};

} // namespace cctrace
