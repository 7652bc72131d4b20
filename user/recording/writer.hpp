// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/unique_fd.hpp"
#include "recording/sink.hpp"

#include <memory>

namespace cctrace {

/// Writes a recording, front to back.
class Writer final : public Sink {
public:
    Writer(WriteBytes output, const Header& header);
    /// To a file, a pipe or a device.
    Writer(UniqueFd output, const Header& header);
    /// Writes nothing: without finish(), readers say that the end is missing.
    ~Writer() override;

    EventId add_event(const Event& event) override;
    FileId add_file(const File& file) override;
    LocationId add_location(const Location& location) override;
    ThreadId add_thread(const Thread& thread) override;
    void update_file(FileId id, const File& file) override;
    StackId intern_stack(std::span<const LocationId> innermost_first) override;
    void add_sample(const Sample& sample) override;
    void resolve(std::uint64_t cookie, const HalfChain& result) override;
    void name(LocationId location, const CodeName& name) override;
    void rename(LocationId location, const LaterName& later) override;
    void note_rule(LocationId location, std::string_view rule) override;
    void judge(LocationId location, CodeVerdict verdict) override;
    void add_thread_times(const ThreadTimes& times) override;
    void add_short_spans(const ShortSpans& spans) override;
    void add_growth(const Growth& growth) override;
    void set_progress(const Progress& progress) override;
    void flush() override;
    void finish() override;
    [[nodiscard]] std::vector<LocationId> take_stopping_points() override;
    [[nodiscard]] Summary summary() const override;

    /// Bytes written so far.
    [[nodiscard]] std::uint64_t size() const;

private:
    void begin(const Header& header);

    struct State;
    std::unique_ptr<State> state_;
};

/// Keeps Recording::append_names() away from a file until it is closed, where that is possible.
void mark_as_being_written(int fd);

} // namespace cctrace
