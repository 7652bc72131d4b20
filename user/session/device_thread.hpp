// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/doorbell.hpp"

#include <chrono>
#include <functional>
#include <thread>

namespace cctrace {

/// For work that samples, or traced threads, are waiting for.
constexpr int urgent_niceness = -15;

/// A thread that does some work each time that the device is ready for it. Samples are lost
/// while that work waits, so it runs at a high priority.
class DeviceThread {
public:
    /// `events` are poll()'s. The work is also done after `interval` without any.
    DeviceThread(const char* name, int device, short events, std::chrono::milliseconds interval,
                 std::function<void()> work);
    DeviceThread(const DeviceThread&) = delete;
    DeviceThread& operator=(const DeviceThread&) = delete;
    /// Waits for work that has begun.
    ~DeviceThread();

    /// Has the work done at once.
    void wake() { wake_.ring(); }

private:
    Doorbell wake_;
    Doorbell stop_;
    std::thread thread_;
};

} // namespace cctrace
