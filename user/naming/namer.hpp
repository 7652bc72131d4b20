// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/mailbox.hpp"
#include "naming/name_source.hpp"

#include <condition_variable>
#include <thread>

namespace cctrace {

/// Finds the names of locations, and the rules where chains stopped, on a thread of its own. So
/// draining never waits for it, and a recording that is cut short has its names.
class Namer {
public:
    explicit Namer(const Device& device) : device_(device) {}
    Namer(const Namer&) = delete;
    Namer& operator=(const Namer&) = delete;
    ~Namer() { finish(); }

    void queue(const SeenCode& code);
    std::vector<Findings> take_findings() { return findings_.take(); }

    /// Names what is left and ends the thread. Returns all that was queued, with what has been
    /// learnt of the files.
    SeenCode finish();

private:
    class Worker;

    void run();

    const Device& device_;
    Mailbox<std::vector<Findings>> findings_;

    std::mutex mutex_; ///< guards the next three
    std::condition_variable changed_;
    SeenCode queue_;
    bool stopping_ = false;

    SeenCode code_; ///< the thread's, until it has ended
    std::thread thread_{[this] { run(); }};
};

} // namespace cctrace
