// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "recording/model.hpp"

#include <uapi/cctrace.h>

#include <algorithm>
#include <utility>

namespace cctrace {

/// What each chain of each process has gained and lost over time. The steps grow longer as the
/// recording does, so that their number stays bounded.
class GrowthTable {
public:
    static constexpr std::uint64_t most_steps = 64;

    struct Key {
        std::uint64_t chain;
        std::uint32_t pid;
        Nanoseconds time; ///< at which the step begins

        auto operator<=>(const Key&) const = default;
    };

    void add(Key key, std::int64_t bytes)
    {
        first_ = std::min(first_, key.time);
        while ((key.time - first_) / step_ >= most_steps) {
            step_ *= 2;
            for (const auto& [old_key, old_bytes] : std::exchange(changes_, {}))
                add_to_step(old_key, old_bytes);
        }
        add_to_step(key, bytes);
    }

    [[nodiscard]] const std::map<Key, std::int64_t>& changes() const { return changes_; }

private:
    void add_to_step(Key key, std::int64_t bytes)
    {
        key.time -= key.time % step_;
        if ((changes_[key] += bytes) == 0)
            changes_.erase(key);
    }

    Nanoseconds first_ = UINT64_MAX;
    Nanoseconds step_ = Nanoseconds{1} << CCTRACE_TALLY_TIME_SHIFT;
    std::map<Key, std::int64_t> changes_;
};

} // namespace cctrace
