// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "events/event_spec.hpp"
#include "session/netlink.hpp"

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace cctrace {

/// What the loaded module says of itself.
struct ModuleInfo {
    std::uint32_t abi_version = 0;
    std::string version;
    std::string unwinder;    ///< of kernel stacks
    std::uint32_t flags = 0; ///< the CCTRACE_F_* that it supports

    static constexpr std::uint32_t needed_flags =
        CCTRACE_F_SOME_CPUS | CCTRACE_F_FILE_EVENTS | CCTRACE_F_FILTERS | CCTRACE_F_REPEATS |
        CCTRACE_F_SPANS | CCTRACE_F_RUNTIMES | CCTRACE_F_CHECKPOINTS;
    [[nodiscard]] bool is_too_old() const
    {
        return abi_version < CCTRACE_ABI_VERSION || (flags & needed_flags) != needed_flags;
    }
};

/// Throws ModuleError if the module is not loaded (ENOPROTOOPT) or the caller may not ask (EPERM).
ModuleInfo query_module();

struct SessionStatus {
    std::uint32_t id = 0;
    std::uint32_t owner_pid = 0;
    std::uint32_t events = 0;
    std::uint32_t flags = 0;
    std::uint64_t start_ns = 0; ///< 0 until it starts
    std::uint64_t stop_ns = 0;  ///< 0 until it stops
    /// On the module's clock, which in a time namespace is not this process's.
    std::uint64_t now_ns = 0;
    std::array<std::uint64_t, CCTRACE_NR_HELD> held{};
    std::array<std::uint64_t, CCTRACE_NR_COUNTERS> counters{};
};

/// Every open session of the system. Throws as query_module() does.
std::vector<SessionStatus> list_sessions();

/// CCTRACE_CMD_CONFIGURE's attributes.
struct SessionConfig {
    std::uint32_t flags = CCTRACE_F_RUNTIMES;
    std::uint32_t max_stack = CCTRACE_DEFAULT_MAX_STACK;
    std::uint32_t ring_bytes = default_ring_bytes();
    std::uint64_t table_bytes = CCTRACE_DEFAULT_TABLE_BYTES;
    std::uint32_t max_pause_ms = CCTRACE_DEFAULT_MAX_PAUSE_MS;
    std::uint32_t requests = CCTRACE_DEFAULT_REQUESTS;
    std::uint64_t min_wait_ns = 0;
    std::optional<std::string> cpus; ///< where events are opened, as "0-3,8"; or else everywhere
    std::optional<std::uint32_t> max_overhead; ///< in percent

    /// The module's default, or less on a machine with many CPUs.
    static std::uint32_t default_ring_bytes();
};

struct AddedEvent {
    std::uint32_t id = 0;     ///< the number that its samples carry
    std::string refused_cpus; ///< those that lack the event, as "4-7"; usually empty
};

/// Steers one session, for one thread at a time. Everything throws Error.
class Control {
public:
    /// Configures the session of an open device, which must outlive this object.
    Control(int device, const SessionConfig& config);

    AddedEvent add_event(const EventSpec& event);
    /// Tables are numbered in their order.
    void add_spans(const cctrace_span_table& table);
    void add_allocator(const cctrace_allocator& function);
    /// `kernel_function` is empty for a site in a file.
    void add_call_site(const cctrace_call_site& site, const std::string& kernel_function);

    /// `kind` is a CCTRACE_ATTR_TARGET_*.
    void add_target(cctrace_attribute kind, std::optional<std::uint32_t> value = {});
    void add_comm(const std::string& glob);

    // These block, and need other threads to drain the rings and serve tables meanwhile.
    void start() { call(CCTRACE_CMD_START); }
    void stop() { tell(CCTRACE_CMD_STOP); }
    void snapshot() { call(CCTRACE_CMD_SNAPSHOT); }
    void checkpoint(std::uint64_t time)
    {
        tell(CCTRACE_CMD_CHECKPOINT, Attributes().u64(CCTRACE_ATTR_NOW_NS, time));
    }
    void forget() { tell(CCTRACE_CMD_FORGET); }

    SessionStatus status();

private:
    Attributes call(cctrace_command command, Attributes request = {});
    /// For a command that a running session cannot refuse, so that its answer may be lost.
    void tell(cctrace_command command, Attributes request = {});
    Attributes ask_status();

    Netlink netlink_;
    int device_;
};

} // namespace cctrace
