// SPDX-License-Identifier: GPL-2.0-only
#include "session/control.hpp"

#include "session/hook_check.hpp"
#include "session/retry.hpp"

#include <unistd.h>

#include <bit>

namespace cctrace {
namespace {

SessionStatus status_in(const Attributes& reply)
{
    SessionStatus status{
        .id = reply.get<std::uint32_t>(CCTRACE_ATTR_SESSION_ID),
        .owner_pid = reply.get<std::uint32_t>(CCTRACE_ATTR_OWNER_PID),
        .events = reply.get<std::uint32_t>(CCTRACE_ATTR_NR_EVENTS),
        .flags = reply.get<std::uint32_t>(CCTRACE_ATTR_FLAGS),
        .start_ns = reply.get<std::uint64_t>(CCTRACE_ATTR_START_NS),
        .stop_ns = reply.get<std::uint64_t>(CCTRACE_ATTR_STOP_NS),
        .now_ns = reply.get<std::uint64_t>(CCTRACE_ATTR_NOW_NS),
    };
    for (std::size_t kind = 0; kind < status.held.size(); ++kind)
        status.held[kind] = reply.get<std::uint64_t>(CCTRACE_ATTR_HELD, kind);
    for (std::size_t counter = 0; counter < status.counters.size(); ++counter)
        status.counters[counter] = reply.get<std::uint64_t>(CCTRACE_ATTR_COUNTERS, counter);
    return status;
}

/// For a command that changes nothing, and so can be repeated while the kernel is short of memory.
Attributes ask(Netlink& netlink, cctrace_command command, const Attributes& request = {})
{
    Attributes reply;
    const int error = retry_on_enomem([&] {
        try {
            reply = netlink.call(command, request);
            return 0;
        } catch (const ModuleError& refusal) {
            if (refusal.number() != ENOMEM)
                throw;
            return ENOMEM;
        }
    });
    if (error != 0)
        throw LostAnswer();
    return reply;
}

} // namespace

ModuleInfo query_module()
{
    Netlink netlink;
    const Attributes reply = ask(netlink, CCTRACE_CMD_INFO);
    return {
        .abi_version = reply.get<std::uint32_t>(CCTRACE_ATTR_ABI_VERSION),
        .version = reply.text(CCTRACE_ATTR_VERSION),
        .unwinder = reply.text(CCTRACE_ATTR_UNWINDER),
        .flags = reply.get<std::uint32_t>(CCTRACE_ATTR_FLAGS),
    };
}

std::vector<SessionStatus> list_sessions()
{
    std::vector<SessionStatus> sessions;
    for (const Attributes& reply : Netlink().dump(CCTRACE_CMD_STATUS))
        sessions.push_back(status_in(reply));
    return sessions;
}

std::uint32_t SessionConfig::default_ring_bytes()
{
    constexpr std::uint32_t all_rings = 256 << 20;
    const auto cpus = static_cast<std::uint32_t>(std::max(1L, ::sysconf(_SC_NPROCESSORS_ONLN)));
    return std::min(CCTRACE_DEFAULT_RING_BYTES, std::bit_floor(all_rings / cpus));
}

Control::Control(int device, const SessionConfig& config) : device_(device)
{
    // The interface only grows, so a newer module will do.
    if (const ModuleInfo module = query_module(); module.is_too_old())
        throw ModuleError(EPROTO,
                          fmt::format("the loaded module, version {}, is older than this "
                                      "client; run 'sudo rmmod cctrace' and load the new one",
                                      module.version));

    Attributes request;
    request.u32(CCTRACE_ATTR_FLAGS, config.flags | (ModuleInfo::needed_flags & ~CCTRACE_F_RUNTIMES))
        .u32(CCTRACE_ATTR_MAX_STACK, config.max_stack)
        .u32(CCTRACE_ATTR_RING_BYTES, config.ring_bytes)
        .u64(CCTRACE_ATTR_TABLE_BYTES, config.table_bytes)
        .u32(CCTRACE_ATTR_MAX_PAUSE_MS, config.max_pause_ms)
        .u32(CCTRACE_ATTR_REQUESTS, config.requests)
        .u64(CCTRACE_ATTR_MIN_WAIT_NS, config.min_wait_ns);
    if (config.max_overhead)
        request.u32(CCTRACE_ATTR_MAX_OVERHEAD, *config.max_overhead);
    if (config.cpus)
        request.string(CCTRACE_ATTR_CPUS, *config.cpus);
    call(CCTRACE_CMD_CONFIGURE, request);

    check_mapping_hooks(
        [this] { return ask_status().get<std::uint32_t>(CCTRACE_ATTR_OWN_MAPPINGS); });
}

AddedEvent Control::add_event(const EventSpec& event)
{
    Attributes request;
    request.u32(CCTRACE_ATTR_EVENT_TYPE, event.type)
        .u64(CCTRACE_ATTR_EVENT_CONFIG, event.config)
        .u64(CCTRACE_ATTR_EVENT_CONFIG1, event.config1)
        .u64(CCTRACE_ATTR_EVENT_CONFIG2, event.config2)
        .u32(CCTRACE_ATTR_EVENT_BP_TYPE, event.bp_type)
        .u32(CCTRACE_ATTR_EVENT_HZ, event.hz)
        .u64(CCTRACE_ATTR_EVENT_PERIOD, event.period)
        .u32(CCTRACE_ATTR_EVENT_FLAGS, event.flags)
        .u32(CCTRACE_ATTR_EVENT_RESULT, event.result);
    if (const auto& [tests, text] = event.filter; !tests.empty())
        request.put(CCTRACE_ATTR_EVENT_FILTER, tests.data(), std::span(tests).size_bytes())
            .put(CCTRACE_ATTR_EVENT_FILTER_TEXT, text.data(), text.size());
    if (event.edge)
        request.put(CCTRACE_ATTR_EVENT_EDGE, &*event.edge, sizeof *event.edge);
    const Attributes reply = call(CCTRACE_CMD_ADD_EVENT, request);
    return {reply.get<std::uint32_t>(CCTRACE_ATTR_EVENT_ID), reply.text(CCTRACE_ATTR_REFUSED_CPUS)};
}

void Control::add_spans(const cctrace_span_table& table)
{
    call(CCTRACE_CMD_ADD_SPANS, Attributes().put(CCTRACE_ATTR_SPAN_TABLE, &table, sizeof table));
}

void Control::add_allocator(const cctrace_allocator& function)
{
    call(CCTRACE_CMD_ADD_ALLOCATOR,
         Attributes().put(CCTRACE_ATTR_ALLOCATOR, &function, sizeof function));
}

void Control::add_call_site(const cctrace_call_site& site, const std::string& kernel_function)
{
    Attributes request;
    request.put(CCTRACE_ATTR_CALL_SITE, &site, sizeof site);
    if (!kernel_function.empty())
        request.put(CCTRACE_ATTR_FUNCTION, kernel_function.c_str(), kernel_function.size() + 1);
    call(CCTRACE_CMD_ADD_CALL_SITE, request);
}

void Control::add_target(cctrace_attribute kind, std::optional<std::uint32_t> value)
{
    call(CCTRACE_CMD_ADD_TARGET, value ? Attributes().u32(kind, *value) : Attributes().flag(kind));
}

void Control::add_comm(const std::string& glob)
{
    call(CCTRACE_CMD_ADD_TARGET, Attributes().string(CCTRACE_ATTR_TARGET_COMM, glob));
}

SessionStatus Control::status()
{
    return status_in(ask_status());
}

Attributes Control::ask_status()
{
    return ask(netlink_, CCTRACE_CMD_STATUS, Attributes().u32(CCTRACE_ATTR_FD, device_));
}

void Control::tell(cctrace_command command, Attributes request)
{
    try {
        call(command, std::move(request));
    } catch (const LostAnswer&) {
    }
}

Attributes Control::call(cctrace_command command, Attributes request)
{
    return netlink_.call(command, request.u32(CCTRACE_ATTR_FD, device_));
}

} // namespace cctrace
