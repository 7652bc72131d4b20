// SPDX-License-Identifier: GPL-2.0-only
#include "terminal/progress_bar.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <utility>

namespace cctrace {
namespace {

constexpr std::chrono::milliseconds redraw_interval{100};
constexpr std::size_t cells = 30;
constexpr const char* wipe_line = "\r\033[K";

} // namespace

ProgressBar::ProgressBar(std::string title, std::size_t total, int fd)
    : title_(std::move(title)), total_(total), fd_(fd), visible_(total != 0 && ::isatty(fd) != 0)
{
    if (visible_)
        draw();
}

ProgressBar::~ProgressBar()
{
    if (visible_)
        put(wipe_line);
}

void ProgressBar::advance(std::size_t steps)
{
    done_ = std::min(done_ + steps, total_);
    if (visible_ &&
        (done_ == total_ || std::chrono::steady_clock::now() - drawn_ >= redraw_interval))
        draw();
}

void ProgressBar::draw()
{
    drawn_ = std::chrono::steady_clock::now();
    std::string line = fmt::format("{} [{:<{}}] {}/{}", title_,
                                   std::string(cells * done_ / total_, '#'), cells, done_, total_);
    // A line that wraps cannot be drawn over.
    winsize window{};
    if (::ioctl(fd_, TIOCGWINSZ, &window) == 0 && window.ws_col != 0)
        line.resize(std::min<std::size_t>(line.size(), window.ws_col - 1U));
    put(wipe_line + line);
}

void ProgressBar::put(const std::string& text)
{
    visible_ = ::write(fd_, text.data(), text.size()) >= 0;
}

} // namespace cctrace
