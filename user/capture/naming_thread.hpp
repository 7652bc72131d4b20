// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "capture/namer.hpp"

#include <condition_variable>
#include <mutex>
#include <thread>

namespace cctrace {

/// Runs a Namer, which nobody else may use meanwhile, so that draining never waits for it.
class NamingThread {
public:
    explicit NamingThread(Namer& namer);
    NamingThread(const NamingThread&) = delete;
    NamingThread& operator=(const NamingThread&) = delete;
    /// Names all that is left first.
    ~NamingThread();

    /// Queues code for naming. In return it gives Namer::take_retired() of the work done so far.
    std::vector<std::uint64_t> exchange(const SeenCode& code);

private:
    void run(Namer& namer);

    std::mutex mutex_;
    std::condition_variable changed_;
    SeenCode queue_;
    std::vector<std::uint64_t> retired_;
    bool stopping_ = false;
    std::thread thread_;
};

} // namespace cctrace
