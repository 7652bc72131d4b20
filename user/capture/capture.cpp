// SPDX-License-Identifier: GPL-2.0-only
#include "capture/capture.hpp"

#include <poll.h>

namespace cctrace {
namespace {

/// Code is named soon after its first sample, before its file or its container can go away.
constexpr std::chrono::milliseconds drain_interval(100);

} // namespace

Capture::Capture(const Device& device, std::size_t ring_bytes, TableServer& tables,
                 SharedWriter& writer, EventMap events)
    : writer_(writer), rings_(Ring::map_all(device.fd(), ring_bytes)),
      transcriber_(writer.unlocked(), std::move(events),
                   [&device](std::uint32_t id) { return device.open_file(id); }),
      namer_(device, writer)
{
    naming_thread_.emplace(namer_);
    table_thread_.emplace("cctrace-tables", device.fd(), POLLPRI, DeviceThread::never,
                          [&tables] { tables.serve(); });
    drain_thread_.emplace("cctrace-drain", device.fd(), POLLIN, drain_interval,
                          [this] { drain(); });
}

void Capture::finish()
{
    table_thread_.reset();
    drain_thread_.reset();
    // The second pass gives up on the parts of waits that the first still hoped for.
    drain();
    drain();
    naming_thread_.reset();
}

void Capture::drain()
{
    const bool written = writer_.use([this](Writer&) {
        transcriber_.pass(rings_);
        FrameInterner& frames = transcriber_.frames();
        frames.retire(naming_thread_->exchange(frames.take_seen()));
    });
    if (!written)
        std::ranges::for_each(rings_, &Ring::discard);
}

void raise_descriptor_limit()
{
    rlimit descriptors{};
    ::getrlimit(RLIMIT_NOFILE, &descriptors);
    descriptors.rlim_cur = descriptors.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &descriptors);
}

} // namespace cctrace
