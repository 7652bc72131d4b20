// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/file.hpp"
#include "recording/summary.hpp"

#include <string_view>

namespace cctrace {

/// Takes the bytes of a file, in their order.
using WriteBytes = std::function<Written(std::span<const std::byte>)>;

/// Is told what is still referred to, when a sink is about to forget the rest.
class Keeper {
public:
    virtual ~Keeper() = default;

    /// This gives it other stacks.
    virtual void keep(Chain& chain) = 0;
    virtual void keep_file(FileId file) = 0;
    virtual void keep_location(LocationId location) = 0;
    virtual void keep_thread(ThreadId thread) = 0;
};

/// The ids that a sink has forgotten, in order. They never come back.
struct Forgotten {
    std::vector<FileId> files;
    std::vector<LocationId> locations;
};

/// Where samples, and the definitions that they refer to, end up. One thread at a time may use it.
///
/// Any call that adds something throws Error if it cannot; what came before is kept, and summary()
/// still works.
class Sink {
public:
    Sink() = default;
    Sink(const Sink&) = delete;
    Sink& operator=(const Sink&) = delete;
    virtual ~Sink() = default;

    // Each call makes a new id: the caller keeps track of what it has added.
    virtual EventId add_event(const Event& event) = 0;
    virtual FileId add_file(const File& file) = 0;
    virtual LocationId add_location(const Location& location) = 0;
    virtual ThreadId add_thread(const Thread& thread) = 0;

    /// Replaces what is known of a file.
    virtual void update_file(FileId id, const File& file) = 0;

    /// The same frames always give the same id.
    virtual StackId intern_stack(std::span<const LocationId> innermost_first) = 0;

    /// Samples may come in any order. The fields for waits count only if the event is off-CPU.
    virtual void add_sample(const Sample& sample) = 0;

    /// Gives the user half of the chains with this cookie, which may be added before or after.
    /// Cookies count up from 1. The first result holds; with none, readers see RESULT_LOST.
    virtual void resolve(std::uint64_t cookie, const HalfChain& result) = 0;

    /// A later name replaces an earlier one.
    virtual void name(LocationId location, const CodeName& name) = 0;

    /// Another name, for the samples from its time on.
    virtual void rename(LocationId location, const LaterName& later) = 0;

    /// Keeps the unwind rule, in words, at a location where a chain stopped.
    virtual void note_rule(LocationId location, std::string_view rule) = 0;

    /// It holds for the chains that were added before, too.
    virtual void judge(LocationId location, CodeVerdict verdict) = 0;

    virtual void add_thread_times(const ThreadTimes& times) = 0;
    virtual void add_short_spans(const ShortSpans& spans) = 0;
    virtual void add_growth(const Growth& growth) = 0;
    virtual void set_progress(const Progress& progress) = 0;

    /// Makes everything so far outlive this process.
    virtual void flush() = 0;

    /// Flushes and marks the recording as whole. Nothing may be added afterwards.
    virtual void finish() = 0;

    /// The locations whose rules are worth noting, such as the outermost frames of incomplete user
    /// halves. None is returned twice.
    [[nodiscard]] virtual std::vector<LocationId> take_stopping_points() = 0;

    /// Chains that still wait for their result count as RESULT_LOST.
    [[nodiscard]] virtual Summary summary() const = 0;
};

} // namespace cctrace
