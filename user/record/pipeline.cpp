// SPDX-License-Identifier: GPL-2.0-only
#include "record/pipeline.hpp"

#include <poll.h>
#include <sys/resource.h>

namespace cctrace {
namespace {

/// Code is named soon after its first sample, before its file or its container can go away.
constexpr std::chrono::milliseconds drain_interval(100);

} // namespace

Pipeline::Pipeline(const Device& device, std::size_t ring_bytes, Namer& namer, Sink& sink,
                   EventMap events)
    : sink_(sink), rings_(Ring::map_all(device.fd(), ring_bytes)),
      transcriber_(sink, std::move(events), std::bind_front(&Device::locate, &device),
                   std::bind_front(&Device::kernel_symbol, &device)),
      namer_(namer)
{
    thread_.emplace("cctrace-drain", device.fd(), POLLIN, drain_interval, [this] { serve(); });
}

void Pipeline::flush(const std::optional<Progress>& progress)
{
    flush_.post([&](Flush& flush) { flush = {true, progress}; });
}

void Pipeline::stop()
{
    thread_.reset();
    // The second pass gives up on the parts of waits and spans that the first still hoped for.
    drain();
    drain();
    attempt([this] { transcriber_.write_sums(); });
    namer_.finish_names();
}

void Pipeline::write_findings()
{
    flush({});
    drain();
}

bool Pipeline::call(const std::function<void(Transcriber&)>& work)
{
    Call call([&] { return attempt([&] { work(transcriber_); }); });
    std::future<bool> done = call.get_future();
    call_.post([&](Call& posted) { posted = std::move(call); });
    thread_->wake();
    return done.get();
}

void Pipeline::serve()
{
    Call call = call_.take();
    drain();
    if (call.valid()) {
        drain();
        call();
    }
}

bool Pipeline::attempt(const std::function<void()>& step)
{
    try {
        if (!failure_)
            step();
    } catch (const std::exception& error) {
        failure_ = error.what();
        failed_.ring();
    }
    return !failure_;
}

void Pipeline::drain()
{
    const Findings findings = namer_.take_findings();
    const bool is_sound = attempt([&] {
        const Flush flush = flush_.take();
        transcriber_.pass(rings_);
        findings.write_to(sink_);
        namer_.queue(transcriber_.frames().take_seen());
        transcriber_.frames().retire(findings.retired);
        if (flush.progress)
            sink_.set_progress(*flush.progress);
        if (flush.wanted)
            sink_.flush();
    });
    if (!is_sound)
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
