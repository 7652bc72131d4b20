// SPDX-License-Identifier: GPL-2.0-only
#include "capture/snapshot.hpp"

#include "capture/capture.hpp"
#include "capture/source_pass.hpp"
#include "capture/targets.hpp"

#include <fcntl.h>
#include <sys/mman.h>

namespace cctrace {
namespace {

std::vector<std::uint32_t> add_targets(Control& control, const std::vector<std::uint32_t>& pids)
{
    std::vector<std::uint32_t> added;
    for (const std::uint32_t pid : pids) {
        try {
            target_process(control, pid);
            added.push_back(pid);
        } catch (const Error& error) {
            if (added.empty() && pid == pids.back())
                throw;
            warn(error.what());
        }
    }
    return added;
}

} // namespace

Snapshot take_snapshot(const std::vector<std::uint32_t>& pids, const SessionConfig& config,
                       bool source_lines)
{
    raise_descriptor_limit();
    const Device device;
    Control control(device.fd(), config);
    std::vector<std::uint32_t> traced = add_targets(control, pids);

    UniqueFd memory(::memfd_create("snapshot", MFD_CLOEXEC));
    if (!memory)
        throw Error("cannot make a file in memory: {}", error_text());
    Header header;
    header.max_stack = config.max_stack;
    SharedWriter writer(UniqueFd(::fcntl(memory.get(), F_DUPFD_CLOEXEC, 0)), header);
    EventMap events;
    events.snapshots = writer.unlocked().add_event({"snapshot", EventKind::hardware, {}});

    TableServer tables(device);
    Capture capture(device, config.ring_bytes, tables, writer, events);
    control.snapshot();
    capture.finish();
    if (source_lines)
        add_source_lines(device, capture.code(), writer, -1);
    if (!writer.use([](Writer& done) { done.finish(); }))
        throw Error("{}", *writer.failure());

    const auto counters = control.status().counters;
    ::lseek(memory.get(), 0, SEEK_SET);
    return {Recording(std::move(memory), "the snapshot"), std::move(traced),
            counters[CCTRACE_COUNT_FIRED] - counters[CCTRACE_COUNT_RECORDED]};
}

} // namespace cctrace
