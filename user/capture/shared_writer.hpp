// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "capture/doorbell.hpp"
#include "recording/writer.hpp"

#include <exception>
#include <mutex>
#include <optional>
#include <string>

namespace cctrace {

/// A Writer that threads take turns at. The first failure ends all writing, so that the file stays
/// readable up to there.
class SharedWriter {
public:
    SharedWriter(UniqueFd output, const Header& header) : writer_(std::move(output), header) {}

    /// Calls `work(writer)` under the lock. Returns false if that throws, or an earlier one has.
    template <typename Work>
    bool use(Work&& work)
    {
        const std::scoped_lock lock(mutex_);
        try {
            if (!failure_)
                work(writer_);
        } catch (const std::exception& error) {
            failure_ = error.what();
            failed_.ring();
        }
        return !failure_;
    }

    /// For objects that keep a reference, and use it only within use().
    Writer& unlocked() { return writer_; }

    /// Readable once there is a failure.
    [[nodiscard]] int failure_fd() const { return failed_.fd(); }
    [[nodiscard]] std::optional<std::string> failure()
    {
        const std::scoped_lock lock(mutex_);
        return failure_;
    }

private:
    std::mutex mutex_;
    Writer writer_;
    std::optional<std::string> failure_;
    Doorbell failed_;
};

} // namespace cctrace
