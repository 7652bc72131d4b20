// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <utility>

namespace cctrace {

/// Owns a file descriptor, or nothing if the number is negative.
class UniqueFd {
public:
    UniqueFd() = default;
    explicit UniqueFd(int fd) : fd_(fd) {}
    UniqueFd(UniqueFd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
    UniqueFd& operator=(UniqueFd&& other) noexcept
    {
        std::swap(fd_, other.fd_);
        other.reset();
        return *this;
    }
    UniqueFd(const UniqueFd&) = delete;
    UniqueFd& operator=(const UniqueFd&) = delete;
    ~UniqueFd() { reset(); }

    [[nodiscard]] int get() const { return fd_; }
    explicit operator bool() const { return fd_ >= 0; }

    void reset()
    {
        if (fd_ >= 0)
            ::close(std::exchange(fd_, -1));
    }

private:
    int fd_ = -1;
};

/// Whether reading a descriptor would not block now.
inline bool is_readable(int fd)
{
    pollfd source{fd, POLLIN, 0};
    return ::poll(&source, 1, 0) > 0;
}

inline UniqueFd duplicate(int fd)
{
    return UniqueFd(::fcntl(fd, F_DUPFD_CLOEXEC, 0));
}

} // namespace cctrace
