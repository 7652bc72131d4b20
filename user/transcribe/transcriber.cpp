// SPDX-License-Identifier: GPL-2.0-only
#include "transcribe/transcriber.hpp"

namespace cctrace {
namespace {

/// The record as a T, which it must be long enough for.
template <typename T>
const T& as(const cctrace_record& record)
{
    if (record.size < sizeof(T)) [[unlikely]]
        Ring::reject(record);
    return reinterpret_cast<const T&>(record);
}

/// What follows the fixed part of a record, which must hold `size` bytes.
template <typename Element, typename T>
const Element* tail_of(const T& fixed, std::size_t size)
{
    if (size > fixed.record.size - sizeof fixed) [[unlikely]]
        Ring::reject(fixed.record);
    return reinterpret_cast<const Element*>(&fixed + 1);
}

std::size_t frame_bytes(const cctrace_sample& record)
{
    return (std::size_t{record.nr_kernel} + record.nr_user) * sizeof(__u64);
}

} // namespace

Transcriber::Transcriber(Sink& sink, EventMap events, FrameInterner::DescribeFile describe_file,
                         NameKernelAddress name_address)
    : sink_(sink), events_(std::move(events)), frames_(sink, std::move(describe_file)),
      threads_(sink), waits_(sink),
      spans_(sink, threads_, std::move(events_.spans), std::move(name_address))
{
    waits_.set_event(events_.waits);
}

void Transcriber::pass(std::span<Ring> rings)
{
    read_rings(rings);
    // The last frames in a file may be in a ring that was read before the news of its end.
    if (const auto records = std::exchange(file_records_, {}); !records.empty()) {
        read_rings(rings);
        for (const cctrace_file_record& record : records)
            frames_.note(record);
    }
}

void Transcriber::let_go(Keeper& keeper)
{
    threads_.clear();
    frames_.let_go(keeper);
    waits_.keep(keeper);
    spans_.let_go(keeper);
}

void Transcriber::read_rings(std::span<Ring> rings)
{
    read_each_ring(rings);
    while (!early_results_.empty()) {
        const auto results = std::exchange(early_results_, {});
        read_each_ring(rings);
        for (const auto& [cookie, ending, frames] : results)
            sink_.resolve(cookie, {frames_.stack(frames), ending});
    }
}

void Transcriber::read_each_ring(std::span<Ring> rings)
{
    callers_.resize(rings.size());
    for (Ring& ring : rings) {
        ring_callers_ = &callers_[&ring - rings.data()];
        sample_.cpu = ring.cpu();
        ring.drain([this](const cctrace_record& record) { add(record); });
    }
    waits_.end_pass();
    spans_.end_pass();
}

inline void Transcriber::add(const cctrace_record& record)
{
    switch (record.type) {
    case CCTRACE_RECORD_SAMPLE: {
        const auto& sample = as<cctrace_sample>(record);
        if (sample.event >= events_.samples.size()) [[unlikely]]
            Ring::reject(record);
        return add_sample(sample, events_.samples[sample.event]);
    }
    case CCTRACE_RECORD_SNAPSHOT:
        return add_sample(as<cctrace_sample>(record), events_.snapshots);
    case CCTRACE_RECORD_RESULT:
        return add_result(as<cctrace_result>(record));
    case CCTRACE_RECORD_SYMBOL:
        return add_symbol(as<cctrace_symbol_record>(record));
    case CCTRACE_RECORD_CODE:
        return add_code(as<cctrace_code_record>(record));
    case CCTRACE_RECORD_WAIT_CHAIN:
        return add_wait_chain(as<cctrace_sample>(record));
    case CCTRACE_RECORD_WAKER:
        return add_waker(as<cctrace_sample>(record));
    case CCTRACE_RECORD_WAIT: {
        const auto& wait = as<cctrace_wait>(record);
        return waits_.add_wait(wait, threads_.id(wait.thread), sample_.cpu);
    }
    case CCTRACE_RECORD_TIMES:
        return add_times(as<cctrace_times>(record));
    case CCTRACE_RECORD_CHAIN:
        return add_span_chain(as<cctrace_sample>(record));
    case CCTRACE_RECORD_CHAIN_HELD:
        return spans_.hold_chain(as<cctrace_chain_held>(record).chain);
    case CCTRACE_RECORD_SPAN: {
        const auto& span = as<cctrace_span>(record);
        tail_of<std::byte>(span, std::size_t{span.begin_size} + span.end_size);
        return spans_.add_span(span);
    }
    case CCTRACE_RECORD_TALLY:
        return spans_.add_tally(as<cctrace_tally>(record));
    case CCTRACE_RECORD_FILE_IDLE:
    case CCTRACE_RECORD_FILE_GONE:
        return file_records_.push_back(as<cctrace_file_record>(record));
    default:
        return;
    }
}

[[gnu::always_inline]] inline StackId Transcriber::user_stack(const cctrace_sample& record,
                                                              RawFrames frames)
{
    const unsigned flags = record.record.flags;
    if ((flags & (CCTRACE_RECORD_F_KEEP_CALLERS | CCTRACE_RECORD_F_SAME_CALLERS)) == 0)
        return frames_.stack(frames);
    const auto stack = frames.empty() ? std::nullopt : ring_callers_->stack(flags, frames, frames_);
    if (!stack) [[unlikely]]
        Ring::reject(record.record);
    return *stack;
}

[[gnu::always_inline]] inline void Transcriber::read_chain(const cctrace_sample& record,
                                                           Chain& chain)
{
    const auto* const frames = tail_of<__u64>(record, frame_bytes(record) + record.raw_size);
    chain.kernel.stack = frames_.stack({frames, record.nr_kernel});
    chain.kernel.ending = Ending{record.kernel_ending};
    chain.user.stack = user_stack(record, {frames + record.nr_kernel, record.nr_user});
    chain.user.ending = Ending{record.user_ending};
    chain.user.cookie = record.cookie;
}

void Transcriber::add_sample(const cctrace_sample& record, EventId event)
{
    read_chain(record, sample_.chain);
    sample_.event = event;
    sample_.thread = threads_.id(record.thread);
    sample_.time = record.time;
    sample_.period = record.value;
    sample_.fields = {reinterpret_cast<const std::byte*>(&record + 1) + frame_bytes(record),
                      record.raw_size};
    sink_.add_sample(sample_);
}

void Transcriber::add_wait_chain(const cctrace_sample& record)
{
    Chain chain;
    read_chain(record, chain);
    waits_.add_chain(record.value, chain, sample_.cpu);
}

void Transcriber::add_span_chain(const cctrace_sample& record)
{
    Chain chain;
    read_chain(record, chain);
    spans_.add_chain(record.value, chain);
}

void Transcriber::add_waker(const cctrace_sample& record)
{
    Waker waker;
    waker.thread = threads_.id(record.thread);
    waker.interrupt = (record.record.flags & CCTRACE_RECORD_F_INTERRUPT) != 0;
    read_chain(record, waker.chain);
    waits_.add_waker(record.value, record.time, waker);
}

void Transcriber::add_result(const cctrace_result& record)
{
    const RawFrames frames(tail_of<__u64>(record, record.nr_frames * sizeof(__u64)),
                           record.nr_frames);
    if (frames_.awaits_code(frames))
        early_results_.push_back(
            {record.cookie, Ending{record.ending}, {frames.begin(), frames.end()}});
    else
        sink_.resolve(record.cookie, {frames_.stack(frames), Ending{record.ending}});
}

void Transcriber::add_code(const cctrace_code_record& record)
{
    const std::string_view body(tail_of<char>(record, 0), record.record.size - sizeof record);
    auto code = InterpretedCode::read(record, body);
    if (!code)
        Ring::reject(record.record);
    frames_.define(record.frame, *std::move(code));
}

void Transcriber::add_symbol(const cctrace_symbol_record& record)
{
    const char* const text = tail_of<char>(record, 0);
    frames_.define(record.frame, record.address,
                   {text, ::strnlen(text, record.record.size - sizeof record)});
}

void Transcriber::add_times(const cctrace_times& record)
{
    sink_.add_thread_times({
        .thread = threads_.id(record.thread),
        .begin = record.begin,
        .end = record.end,
        .running = record.spent[CCTRACE_STATE_RUNNING],
        .runnable = record.spent[CCTRACE_STATE_RUNNABLE],
        .sleeping = record.spent[CCTRACE_STATE_SLEEPING],
        .uninterruptible = record.spent[CCTRACE_STATE_UNINTERRUPTIBLE],
        .paused = record.spent[CCTRACE_STATE_PAUSED],
        .short_waits = record.short_waits,
        .short_wait_time = record.short_wait_ns,
    });
}

} // namespace cctrace
