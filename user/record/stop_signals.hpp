// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/unique_fd.hpp"

#include <csignal>
#include <optional>

namespace cctrace {

/// While it lives, SIGINT, SIGTERM and SIGHUP make a descriptor readable, and do not end the
/// process. Make it before any thread.
class StopSignals {
public:
    struct Signal {
        /// The terminal sent it to the whole foreground job, and so to a command as well.
        bool from_terminal = false;
    };

    StopSignals();
    StopSignals(const StopSignals&) = delete;
    StopSignals& operator=(const StopSignals&) = delete;
    ~StopSignals();

    [[nodiscard]] int fd() const { return fd_.get(); }

    /// Takes every signal that has come, and returns the first.
    std::optional<Signal> take();

private:
    sigset_t old_mask_{};
    UniqueFd fd_;
};

} // namespace cctrace
