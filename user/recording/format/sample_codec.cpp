// SPDX-License-Identifier: GPL-2.0-only
#include "recording/format/sample_codec.hpp"

namespace cctrace::format {
namespace {

HalfChain expand(StoredHalf half)
{
    if (half.ending == Ending::DEFERRED)
        return {empty_stack, half.ending, half.key};
    return {half.key, half.ending, 0};
}

} // namespace

std::byte* SampleEncoder::put_wait(std::byte* out, const Sample& sample)
{
    const Waker& waker = sample.waker;
    WakerKind kind = WakerKind::none;
    if (sample.has_waker)
        kind = waker.interrupt ? WakerKind::interrupt : WakerKind::thread;

    *out++ = static_cast<std::byte>(sample.state);
    out = put(out, sample.runnable);
    *out++ = static_cast<std::byte>(kind);
    if (kind == WakerKind::none)
        return out;
    out = put(out, waker.thread);
    out = put(out, stored(waker.chain.kernel));
    return put(out, stored(waker.chain.user));
}

void SampleEncoder::move_to(ChunkWriter& chunks)
{
    if (size_ == 0)
        return;
    Encoder sizes;
    sizes(times_.size(), bodies_.size());
    chunks.add(ChunkType::samples,
               {sizes.bytes(), times_.bytes(), bodies_.bytes(), fields_.bytes()});
    times_.clear();
    bodies_.clear();
    fields_.clear();
    last_ = {};
    size_ = 0;
}

SampleDecoder::SampleDecoder(Bytes chunk) : fields_(chunk)
{
    const std::uint64_t times_size = fields_.number();
    const std::uint64_t bodies_size = fields_.number();
    times_ = Decoder(fields_.take(times_size));
    bodies_ = Decoder(fields_.take(bodies_size));
}

StoredHalf SampleDecoder::read_half()
{
    const auto ending = static_cast<Ending>(bodies_.byte());
    return {ending, bodies_.read<std::uint32_t>()};
}

void SampleDecoder::read_wait(Sample& sample)
{
    sample.state = static_cast<WaitState>(bodies_.number(std::uint8_t(WaitState::runnable)));
    sample.runnable = bodies_.number();
    const auto kind = static_cast<WakerKind>(bodies_.number(std::uint8_t(WakerKind::interrupt)));
    if (kind == WakerKind::none)
        return;
    sample.has_waker = true;
    sample.waker.interrupt = kind == WakerKind::interrupt;
    bodies_(sample.waker.thread);
    sample.waker.chain.kernel = expand(read_half());
    sample.waker.chain.user = expand(read_half());
}

bool SampleDecoder::next(Sample& sample)
{
    if (times_.left() == 0)
        return false;
    const std::uint64_t step = times_.number();
    last_.time += (step >> 1) ^ (0 - (step & 1));

    const unsigned bits = bodies_.byte();
    if ((bits & new_event) != 0)
        bodies_(last_.event);
    if ((bits & new_thread) != 0)
        bodies_(last_.thread);
    if ((bits & new_cpu) != 0)
        bodies_(last_.cpu);
    if ((bits & new_period) != 0)
        bodies_(last_.period);
    if ((bits & new_kernel_half) != 0)
        last_.kernel = read_half();
    if ((bits & new_user_half) != 0)
        last_.user = read_half();
    if ((bits & new_fields_size) != 0)
        last_.fields_size = bodies_.number(max_fields_size);

    sample.event = last_.event;
    sample.thread = last_.thread;
    sample.cpu = last_.cpu;
    sample.time = last_.time;
    sample.period = last_.period;
    sample.chain = {expand(last_.kernel), expand(last_.user)};
    sample.fields = fields_.take(last_.fields_size);
    sample.state = WaitState::sleeping;
    sample.runnable = 0;
    sample.has_waker = false;
    sample.waker = {};
    if ((bits & has_wait) != 0)
        read_wait(sample);
    return true;
}

} // namespace cctrace::format
