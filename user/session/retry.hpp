// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <cerrno>
#include <chrono>
#include <concepts>
#include <thread>

namespace cctrace {

/// Repeats a call to the module for as long as the kernel has no memory for it, up to a tenth of a
/// second. `attempt` returns 0 or an error number, and so does this.
int retry_on_enomem(std::invocable auto attempt)
{
    int error = attempt();
    for (int left = 50; error == ENOMEM && left > 0; --left) {
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
        error = attempt();
    }
    return error;
}

} // namespace cctrace
