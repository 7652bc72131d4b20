// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/error.hpp"
#include "base/unique_fd.hpp"

#include <sys/eventfd.h>

namespace cctrace {

/// A descriptor that one thread makes readable, until it is answered, to end another's poll().
class Doorbell {
public:
    Doorbell() : fd_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK))
    {
        if (!fd_)
            throw Error("cannot make an eventfd: {}", error_text());
    }

    void ring() { ::eventfd_write(fd_.get(), 1); }
    void answer()
    {
        eventfd_t rings = 0;
        ::eventfd_read(fd_.get(), &rings);
    }
    [[nodiscard]] int fd() const { return fd_.get(); }

private:
    UniqueFd fd_;
};

} // namespace cctrace
