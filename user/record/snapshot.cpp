// SPDX-License-Identifier: GPL-2.0-only
#include "record/snapshot.hpp"

#include "naming/source_pass.hpp"
#include "record/pipeline.hpp"
#include "recording/writer.hpp"
#include "session/targets.hpp"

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
    auto writer = std::make_unique<Writer>(duplicate(memory.get()), header);
    EventMap events;
    events.snapshots = writer->add_event({"snapshot", EventKind::hardware, {}});

    Pipeline pipeline(device, config.ring_bytes, TableServer(device), std::move(writer), events);
    control.snapshot();
    const auto [sink, code, failure] = std::move(pipeline).finish();
    if (failure)
        throw Error("{}", *failure);
    if (source_lines)
        find_source_lines(device, code, -1).write_to(*sink);
    sink->finish();

    const auto counters = control.status().counters;
    ::lseek(memory.get(), 0, SEEK_SET);
    return {Recording(std::move(memory), "the snapshot"), std::move(traced),
            counters[CCTRACE_COUNT_FIRED] - counters[CCTRACE_COUNT_RECORDED]};
}

} // namespace cctrace
