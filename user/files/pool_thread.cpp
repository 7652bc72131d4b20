// SPDX-License-Identifier: GPL-2.0-only
#include "files/pool_thread.hpp"

#include <pthread.h>
#include <sys/resource.h>

namespace cctrace {

PoolThread::PoolThread(const char* name, int niceness, WorkerPool& pool, Duty duty)
    : pool_(pool), thread_([=, this, duty = std::move(duty)] {
          ::pthread_setname_np(::pthread_self(), name);
          ::setpriority(PRIO_PROCESS, ::gettid(), niceness);
          run(duty);
      })
{
}

PoolThread::~PoolThread()
{
    stopping_ = true;
    wake_.ring();
    thread_.join();
}

void PoolThread::post(Work work)
{
    posted_.post([&](auto& all) { all.push_back(std::move(work)); });
    wake_.ring();
}

std::shared_ptr<Doorbell> PoolThread::when_idle()
{
    auto bell = std::make_shared<Doorbell>();
    post([this, bell] { waiting_for_idle_.push_back(bell); });
    return bell;
}

void PoolThread::run(const Duty& duty)
{
    using Clock = WorkerPool::Clock;
    const bool is_timed = duty.interval.count() != 0;

    for (auto due = Clock::now() + duty.interval; !stopping_;) {
        std::vector<pollfd> sources{{wake_.fd(), POLLIN, 0}, {duty.fd, duty.events, 0}};
        auto timeout = static_cast<unsigned>(pool_.prepare_poll(sources));
        if (is_timed)
            timeout = std::min<unsigned>(timeout, duty.interval.count());
        ::poll(sources.data(), sources.size(), static_cast<int>(timeout));

        if (sources[0].revents != 0) {
            wake_.answer();
            for (const Work& work : posted_.take())
                work();
        }
        if (sources[1].revents != 0 || (is_timed && Clock::now() >= due)) {
            duty.work();
            due = Clock::now() + duty.interval;
        }
        pool_.step();

        slowest_.post([&](std::string& path) { path = pool_.slowest_file(); });
        if (pool_.idle()) {
            for (const auto& bell : std::exchange(waiting_for_idle_, {}))
                bell->ring();
        }
    }
}

} // namespace cctrace
