// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "recording/stack_copier.hpp"
#include "recording/stack_tree.hpp"
#include "recording/writer.hpp"

#include <optional>

namespace cctrace {

/// What a long recording knows, from which each of its segments takes what it uses. The ids of
/// files, locations and threads have gaps.
struct Known {
    struct Code {
        Location location;
        std::optional<CodeName> name{};
        std::vector<LaterName> renames{};
        std::string rule{};
        CodeVerdict verdict = CodeVerdict::none;
        bool is_stopping_point = false;
    };

    std::vector<Event> events;
    std::unordered_map<FileId, File> files;
    std::unordered_map<LocationId, Code> code;
    std::unordered_map<ThreadId, Thread> threads;
    StackTree stacks;
    FlatMap<HalfChain> results; ///< by cookie
};

/// Writes one segment, as a recording of its own. All ids are those of a Known, which it borrows.
class SegmentWriter {
public:
    SegmentWriter(const Known& known, WriteBytes output, const Header& header);

    void add_event(const Event& event) { writer_.add_event(event); }
    void add_sample(Sample sample);
    void add_thread_times(ThreadTimes times);
    void add_short_spans(ShortSpans spans);

    // News of what the segment has not used is not for it.
    void update_file(FileId id, const File& file);
    void resolve(std::uint64_t cookie, const HalfChain& result);
    /// Calls `tell(writer, location)` with the location's id in the segment.
    void update_code(LocationId id, const auto& tell)
    {
        if (const LocationId* copy = find_in(locations_, id))
            tell(writer_, *copy);
    }

    /// The Known's stacks have other ids from now on.
    void forget_stacks() { stacks_ = {}; }

    [[nodiscard]] std::vector<LocationId> take_stopping_points();
    /// `progress` is that of the segment alone.
    void set_progress(Progress progress);
    Writer& writer() { return writer_; }
    [[nodiscard]] const Writer& writer() const { return writer_; }

private:
    HalfChain copy(HalfChain half);
    LocationId copy_location(LocationId id);
    ThreadId copy_thread(ThreadId id);

    const Known& known_;
    Writer writer_;
    std::uint64_t samples_ = 0;
    StackCopier stacks_;
    // By the Known's ids.
    FlatMap<FileId> files_;
    FlatMap<LocationId> locations_;
    FlatMap<ThreadId> threads_;
    FlatMap<std::uint64_t> cookies_;
    std::vector<LocationId> originals_; ///< by the segment's ids
    std::map<Thread, ThreadId> thread_ids_;
};

} // namespace cctrace
