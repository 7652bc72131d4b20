// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <mutex>
#include <utility>

namespace cctrace {

/// Where threads leave data for another to take. It is all that they share.
template <typename Contents>
class Mailbox {
public:
    /// Calls `change(contents)` under the lock.
    void post(auto&& change)
    {
        const std::scoped_lock lock(mutex_);
        change(contents_);
    }

    Contents peek()
    {
        const std::scoped_lock lock(mutex_);
        return contents_;
    }

    Contents take()
    {
        const std::scoped_lock lock(mutex_);
        return std::exchange(contents_, {});
    }

private:
    std::mutex mutex_;
    Contents contents_{};
};

} // namespace cctrace
