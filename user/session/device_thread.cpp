// SPDX-License-Identifier: GPL-2.0-only
#include "session/device_thread.hpp"

#include <poll.h>
#include <pthread.h>
#include <sys/resource.h>

#include <array>

namespace cctrace {

DeviceThread::DeviceThread(const char* name, int device, short events,
                           std::chrono::milliseconds interval, std::function<void()> work)
    : thread_([=, this, stop = stop_.fd(), work = std::move(work)] {
          ::pthread_setname_np(::pthread_self(), name);
          ::setpriority(PRIO_PROCESS, ::gettid(), urgent_niceness);
          std::array<pollfd, 3> sources{
              {{stop, POLLIN, 0}, {wake_.fd(), POLLIN, 0}, {device, events, 0}}};
          for (;;) {
              ::poll(sources.data(), sources.size(), static_cast<int>(interval.count()));
              if (sources[0].revents != 0)
                  return;
              if (sources[1].revents != 0)
                  wake_.answer();
              work();
          }
      })
{
}

DeviceThread::~DeviceThread()
{
    stop_.ring();
    thread_.join();
}

} // namespace cctrace
