// SPDX-License-Identifier: GPL-2.0-only
#include "record/snapshot.hpp"

#include "files/piece_cache.hpp"
#include "files/worker.hpp"
#include "record/waits.hpp"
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
    Spawner spawner("cctrace-reader", std::bind_front(serve_jobs, PieceCache::default_folder));
    Watchdog watchdog(false);
    const Device device;
    Control control(device.fd(), config);
    std::vector<std::uint32_t> traced = add_targets(control, pids);

    UniqueFd memory(::memfd_create("snapshot", MFD_CLOEXEC));
    if (!memory)
        throw Error("cannot make a file in memory: {}", error_text());
    Header header;
    header.max_stack = config.max_stack;
    Writer writer(duplicate(memory.get()), header);
    EventMap events;
    events.snapshots = writer.add_event({"snapshot", EventKind::hardware, {}});

    TableServer tables(device, spawner);
    Namer namer(device, spawner, tables, source_lines);
    Pipeline pipeline(device, config.ring_bytes, namer, writer, events);
    run_command(watchdog, Watchdog::at_once, device, [&] { control.snapshot(); });
    finish_naming(watchdog, pipeline, namer, source_lines && watchdog.signals() == 0);
    if (const auto& failure = pipeline.failure())
        throw Error("{}", *failure);
    writer.finish();

    const auto counters = control.status().counters;
    ::lseek(memory.get(), 0, SEEK_SET);
    return {Recording(std::move(memory), "the snapshot"), std::move(traced),
            counters[CCTRACE_COUNT_FIRED] - counters[CCTRACE_COUNT_RECORDED]};
}

} // namespace cctrace
