// SPDX-License-Identifier: GPL-2.0-only
#include "record/pipeline.hpp"

#include <poll.h>

namespace cctrace {
namespace {

/// Code is named soon after its first sample, before its file or its container can go away.
constexpr std::chrono::milliseconds drain_interval(100);

} // namespace

Pipeline::Pipeline(const Device& device, std::size_t ring_bytes, TableServer tables,
                   std::unique_ptr<Sink> sink, EventMap events)
    : result_{std::move(sink), {}, {}}, rings_(Ring::map_all(device.fd(), ring_bytes)),
      transcriber_(*result_.sink, std::move(events),
                   [&device](std::uint32_t id) { return device.open_file(id); }),
      tables_(std::move(tables)), namer_(device)
{
    table_thread_.emplace("cctrace-tables", device.fd(), POLLPRI, DeviceThread::never,
                          [this] { tables_.serve(); });
    drain_thread_.emplace("cctrace-drain", device.fd(), POLLIN, drain_interval,
                          [this] { drain(); });
}

void Pipeline::flush(const std::optional<Progress>& progress)
{
    flush_.post([&](Flush& flush) { flush = {true, progress}; });
}

Pipeline::Result Pipeline::finish() &&
{
    table_thread_.reset();
    drain_thread_.reset();
    // The second pass gives up on the parts of waits that the first still hoped for.
    drain();
    drain();
    result_.code = namer_.finish();
    flush({});
    drain();
    return std::move(result_);
}

void Pipeline::drain()
{
    const std::vector<Findings> findings = namer_.take_findings();
    if (result_.failure) {
        std::ranges::for_each(rings_, &Ring::discard);
        return;
    }
    try {
        Sink& sink = *result_.sink;
        const Flush flush = flush_.take();
        transcriber_.pass(rings_);
        namer_.queue(transcriber_.frames().take_seen());
        for (const Findings& found : findings) {
            found.write_to(sink);
            transcriber_.frames().retire(found.retired);
        }
        if (flush.progress)
            sink.set_progress(*flush.progress);
        if (flush.wanted)
            sink.flush();
    } catch (const std::exception& error) {
        result_.failure = error.what();
        failed_.ring();
    }
}

void raise_descriptor_limit()
{
    rlimit descriptors{};
    ::getrlimit(RLIMIT_NOFILE, &descriptors);
    descriptors.rlim_cur = descriptors.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &descriptors);
}

} // namespace cctrace
