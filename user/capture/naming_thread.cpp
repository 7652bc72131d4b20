// SPDX-License-Identifier: GPL-2.0-only
#include "capture/naming_thread.hpp"

#include <pthread.h>

namespace cctrace {

NamingThread::NamingThread(Namer& namer) : thread_([this, &namer] { run(namer); }) {}

NamingThread::~NamingThread()
{
    {
        const std::scoped_lock lock(mutex_);
        stopping_ = true;
    }
    changed_.notify_one();
    thread_.join();
}

std::vector<std::uint64_t> NamingThread::exchange(const SeenCode& code)
{
    const std::scoped_lock lock(mutex_);
    if (!code.empty()) {
        queue_.append(code);
        changed_.notify_one();
    }
    return std::exchange(retired_, {});
}

void NamingThread::run(Namer& namer)
{
    constexpr std::chrono::milliseconds refresh_interval(500);

    ::pthread_setname_np(::pthread_self(), "cctrace-names");
    std::unique_lock lock(mutex_);
    for (bool last = false; !last;) {
        changed_.wait_for(lock, refresh_interval, [&] { return stopping_ || !queue_.empty(); });
        const SeenCode code = std::exchange(queue_, {});
        last = stopping_;

        lock.unlock();
        namer.name(code);
        namer.refresh_perf_maps(last);
        lock.lock();

        for (const std::uint64_t frame : namer.take_retired())
            retired_.push_back(frame);
    }
}

} // namespace cctrace
