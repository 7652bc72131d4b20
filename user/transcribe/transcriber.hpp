// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "session/ring.hpp"
#include "transcribe/known_callers.hpp"
#include "transcribe/span_joiner.hpp"
#include "transcribe/wait_joiner.hpp"

#include <vector>

namespace cctrace {

/// Which event of the recording each record belongs to.
struct EventMap {
    std::vector<EventId> samples; ///< by the module's number for the event
    EventId waits = 0;
    EventId snapshots = 0;          ///< their period is the letter of the thread's state
    std::vector<SpanTable> spans{}; ///< by the module's number for the table
};

/// Turns the module's records into a recording. This is the client's hot path: a sample whose
/// stack and thread have been seen before allocates nothing. For one thread.
class Transcriber {
public:
    Transcriber(Sink& sink, EventMap events, FrameInterner::DescribeFile describe_file,
                NameKernelAddress name_address = {});

    /// Reads every ring once. A wait or a span can be held back until the end of the next pass.
    /// Throws Error if a record is malformed or the recording cannot be written.
    void pass(std::span<Ring> rings);

    /// Writes what has only been added up so far.
    void write_sums() { spans_.write_sums(); }

    /// Drops what it can do without, and tells the keeper of the rest. Each call must be followed
    /// by CCTRACE_CMD_FORGET, and that by a checkpoint and a pass before the next.
    void let_go(Keeper& keeper);

    FrameInterner& frames() { return frames_; }

private:
    /// A result whose code record may be in a ring that has been read already.
    struct EarlyResult {
        std::uint64_t cookie;
        Ending ending;
        std::vector<__u64> frames;
    };

    void read_rings(std::span<Ring> rings);
    void read_each_ring(std::span<Ring> rings);
    void add(const cctrace_record& record);
    void add_sample(const cctrace_sample& record, EventId event);
    void add_wait_chain(const cctrace_sample& record);
    void add_span_chain(const cctrace_sample& record);
    void add_waker(const cctrace_sample& record);
    void add_result(const cctrace_result& record);
    void add_symbol(const cctrace_symbol_record& record);
    void add_code(const cctrace_code_record& record);
    void add_times(const cctrace_times& record);
    StackId user_stack(const cctrace_sample& record, RawFrames frames);
    void read_chain(const cctrace_sample& record, Chain& chain);

    Sink& sink_;
    EventMap events_;
    FrameInterner frames_;
    std::vector<KnownCallers> callers_; ///< by ring
    KnownCallers* ring_callers_ = nullptr;
    ThreadInterner threads_;
    WaitJoiner waits_;
    SpanJoiner spans_;
    std::vector<cctrace_file_record> file_records_;
    std::vector<EarlyResult> early_results_;
    Sample sample_; ///< its cpu is that of the ring being read
};

} // namespace cctrace
