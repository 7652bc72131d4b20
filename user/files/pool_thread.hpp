// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/doorbell.hpp"
#include "base/mailbox.hpp"
#include "files/worker_pool.hpp"

#include <atomic>
#include <memory>
#include <thread>

namespace cctrace {

/// A thread that runs a WorkerPool, and whatever uses that. Any thread may call its members.
class PoolThread {
public:
    using Work = std::function<void()>;

    /// Work that is done when `fd` has the poll() `events`, and each `interval` if that is not
    /// zero.
    struct Duty {
        Work work;
        int fd = -1;
        short events = 0;
        std::chrono::milliseconds interval{};
    };

    PoolThread(const char* name, int niceness, WorkerPool& pool, Duty duty);
    PoolThread(const PoolThread&) = delete;
    PoolThread& operator=(const PoolThread&) = delete;
    /// Does not wait for jobs.
    ~PoolThread();

    void post(Work work);
    /// Rings once all that has been posted is done, with all the jobs that came of it.
    std::shared_ptr<Doorbell> when_idle();
    /// What it is waiting for, for a message.
    std::string slowest_file() { return slowest_.peek(); }

private:
    void run(const Duty& duty);

    WorkerPool& pool_;
    Mailbox<std::vector<Work>> posted_;
    Mailbox<std::string> slowest_;
    Doorbell wake_;
    std::atomic<bool> stopping_ = false;
    std::vector<std::shared_ptr<Doorbell>> waiting_for_idle_; ///< the thread's
    std::thread thread_;
};

} // namespace cctrace
