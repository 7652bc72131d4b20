// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/code_name.hpp"
#include "base/unique_fd.hpp"
#include "recording/model.hpp"
#include "recording/summary.hpp"

#include <memory>
#include <span>
#include <string_view>
#include <vector>

namespace cctrace {

/// Writes a recording, front to back, to a descriptor that it owns: a file, a pipe or a device.
///
/// One thread at a time may use it. Any call that adds something may write, and throws Error if
/// that fails; what was written before stays readable, and summary() still works.
class Writer {
public:
    Writer(UniqueFd output, const Header& header);
    Writer(const Writer&) = delete;
    Writer& operator=(const Writer&) = delete;
    /// Writes nothing: without finish(), readers say that the end is missing.
    ~Writer();

    // Each call makes a new id: the caller keeps track of what it has added.
    EventId add_event(const Event& event);
    FileId add_file(const File& file);
    LocationId add_location(const Location& location);
    ThreadId add_thread(const Thread& thread);

    /// Replaces what is known of a file.
    void update_file(FileId id, const File& file);

    /// The same frames always give the same id.
    StackId intern_stack(std::span<const LocationId> innermost_first);

    /// Samples may come in any order. The fields for waits count only if the event is off-CPU.
    void add_sample(const Sample& sample);

    /// Gives the user half of the chains with this cookie, which may be added before or after.
    /// Cookies count up from 1. The first result holds; with none, readers see RESULT_LOST.
    void resolve(std::uint64_t cookie, const HalfChain& result);

    /// A later name replaces an earlier one.
    void name(LocationId location, const CodeName& name);

    /// Keeps the unwind rule, in words, at a location where a chain stopped.
    void note_rule(LocationId location, std::string_view rule);

    void add_thread_times(const ThreadTimes& times);
    void set_progress(const Progress& progress);

    /// Hands everything so far to the kernel, so that it outlives this process.
    void flush();

    /// Flushes and marks the recording as whole. Nothing may be added afterwards.
    void finish();

    /// The outermost frames of incomplete user halves that no earlier call has returned.
    [[nodiscard]] std::vector<LocationId> take_stopping_points();

    /// Chains that still wait for their result count as RESULT_LOST.
    [[nodiscard]] Summary summary() const;

    /// Bytes written so far.
    [[nodiscard]] std::uint64_t size() const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

} // namespace cctrace
