// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "recording/segment_writer.hpp"

#include <memory>

namespace cctrace {

/// Makes a series of recordings, each of which opens alone, of what would be one.
///
/// After cut(), two segments are open: samples, results and names for the earlier one keep coming
/// for a moment, until close_previous(). A wait that spans the cut is split, and a span belongs
/// to the segment in which it ends.
class Segmenter final : public Sink {
public:
    /// Is told of what passes, on the thread that adds it.
    class Listener {
    public:
        virtual ~Listener() = default;

        /// Where the next segment's bytes go. It may change the header.
        virtual WriteBytes open_segment(Header& header) = 0;
        virtual void notice(const Thread& thread) = 0;
        virtual void notice(const Sample& sample, const Event& event) = 0;
    };

    Segmenter(Header header, Listener& listener);

    /// Begins the next segment, and returns its first moment. That is the end of `progress`, or
    /// just after the latest sample.
    Nanoseconds cut(const Progress& progress);
    /// Finishes the segment before, and returns its summary.
    Summary close_previous();

    /// Forgets what `mark` does not tell its keeper of. Only one segment may be open.
    Forgotten forget(const std::function<void(Keeper&)>& mark);

    /// How many files, locations, threads, stacks and results it holds.
    [[nodiscard]] std::size_t known() const;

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
    /// Throws Error: leaks are known only at the end, and belong to no segment.
    void add_growth(const Growth& growth) override;
    void set_progress(const Progress& progress) override { progress_ = progress; }
    void flush() override;
    /// Closes the last segment. The one before must be closed.
    void finish() override;
    [[nodiscard]] std::vector<LocationId> take_stopping_points() override;
    /// Of all segments together.
    [[nodiscard]] Summary summary() const override;

private:
    class Sweep;

    std::unique_ptr<SegmentWriter> open_segment();
    void for_open_segments(const auto& visit);
    void update_code(LocationId id, const auto& remember, const auto& tell);
    SegmentWriter& segment_at(Nanoseconds time);
    [[nodiscard]] Progress progress_since_cut() const;

    Header header_;
    Listener& listener_;
    Known known_;
    FileId next_file_ = 0;
    LocationId next_location_ = 0;
    ThreadId next_thread_ = 0;

    std::unique_ptr<SegmentWriter> previous_;
    std::unique_ptr<SegmentWriter> current_;
    Progress progress_;
    Progress at_cut_; ///< its end is the current segment's first moment, or 0
    Progress of_previous_;
    Nanoseconds latest_ = 0;
    std::vector<std::uint64_t> latest_cookies_; ///< of the results since the cut
    Summary closed_;
};

} // namespace cctrace
