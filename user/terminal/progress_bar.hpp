// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <unistd.h>

#include <chrono>
#include <cstddef>
#include <string>

namespace cctrace {

/// One line that shows how far a job is, and is wiped at the end. It is silent unless `fd` is a
/// terminal. For one thread.
class ProgressBar {
public:
    ProgressBar(std::string title, std::size_t total, int fd = STDERR_FILENO);
    ProgressBar(const ProgressBar&) = delete;
    ProgressBar& operator=(const ProgressBar&) = delete;
    ~ProgressBar();

    void advance(std::size_t steps = 1);

private:
    void draw();
    void put(const std::string& text);

    std::string title_;
    std::size_t total_;
    std::size_t done_ = 0;
    int fd_;
    bool visible_;
    std::chrono::steady_clock::time_point drawn_;
};

} // namespace cctrace
