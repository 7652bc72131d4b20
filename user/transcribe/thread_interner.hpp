// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "recording/sink.hpp"

#include <uapi/cctrace.h>

#include <array>
#include <cstring>
#include <map>
#include <string>
#include <tuple>

namespace cctrace {

/// Adds each thread to a recording once for each name that it has. For one thread.
class ThreadInterner {
public:
    explicit ThreadInterner(Sink& sink) : sink_(sink) {}

    ThreadId id(const cctrace_thread& thread)
    {
        Recent& recent = recent_[thread.tid % recent_.size()];
        if (std::memcmp(&recent.thread, &thread, sizeof thread) != 0) [[unlikely]]
            recent = {thread, look_up(thread)};
        return recent.id;
    }

    /// From now on each thread is added again.
    void clear()
    {
        recent_.fill({});
        all_.clear();
    }

private:
    struct Recent {
        cctrace_thread thread{~0U, ~0U, {}};
        ThreadId id = 0;
    };

    [[gnu::noinline]] ThreadId look_up(const cctrace_thread& thread)
    {
        const std::string comm(thread.comm, ::strnlen(thread.comm, sizeof thread.comm));
        const auto [entry, is_new] = all_.try_emplace({thread.pid, thread.tid, comm});
        if (is_new)
            entry->second = sink_.add_thread({thread.pid, thread.tid, comm});
        return entry->second;
    }

    Sink& sink_;
    std::array<Recent, 1024> recent_;
    std::map<std::tuple<std::uint32_t, std::uint32_t, std::string>, ThreadId> all_;
};

} // namespace cctrace
