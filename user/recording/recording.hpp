// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/unique_fd.hpp"
#include "recording/model.hpp"
#include "recording/summary.hpp"

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cctrace {

/// A recording, open for reading. Definitions are in memory; samples are read on each visit.
///
/// Every id that it hands out is valid, whatever the file holds. All text in it is untrusted.
/// Its const members may be called from several threads at once.
class Recording {
public:
    /// Throws Error if the file cannot be read as a recording. "-" is the standard input.
    explicit Recording(const std::string& path);
    /// `path` is for messages only.
    Recording(UniqueFd input, const std::string& path);
    static Recording of_bytes(std::string_view bytes, const std::string& name);
    Recording(Recording&&) noexcept;
    Recording& operator=(Recording&&) noexcept;
    ~Recording();

    [[nodiscard]] const std::string& path() const;
    /// The path, for messages.
    [[nodiscard]] const std::string& label() const;
    [[nodiscard]] const Header& header() const { return all_->header; }
    [[nodiscard]] const Progress& progress() const { return all_->progress; }
    [[nodiscard]] std::span<const ThreadTimes> thread_times() const { return all_->thread_times; }
    [[nodiscard]] std::span<const ShortSpans> short_spans() const { return all_->short_spans; }
    [[nodiscard]] std::span<const Growth> growth() const { return all_->growth; }

    // Indexed by id.
    [[nodiscard]] std::span<const Event> events() const { return all_->events; }
    [[nodiscard]] std::span<const File> files() const { return all_->files; }
    [[nodiscard]] std::span<const Location> locations() const { return all_->locations; }
    [[nodiscard]] std::span<const Thread> threads() const { return all_->threads; }
    /// The node of empty_stack means nothing.
    [[nodiscard]] std::span<const StackNode> stacks() const { return all_->stacks; }

    /// The locations that append_names() can name come first. The others are made in reading.
    [[nodiscard]] std::size_t stored_locations() const { return all_->stored_locations; }

    /// A location that was never named has no symbol, and starts at its own address.
    [[nodiscard]] const CodeName& name(LocationId id) const { return all_->names[id]; }
    /// The unwind rule in words, if a chain stopped there and the rule was noted.
    [[nodiscard]] std::string_view rule(LocationId location) const;

    /// A stack's locations, innermost first.
    [[nodiscard]] std::vector<LocationId> frames(StackId stack) const;
    [[nodiscard]] Quality quality(const HalfChain& half) const;
    [[nodiscard]] Quality quality(const Chain& chain) const;

    /// Visits every sample in the order of the file, which is the fast way. No half is DEFERRED.
    void for_each_sample(const SampleVisitor& visit) const;
    /// The same by Sample::time, and in the order of the file where times are equal.
    void for_each_sample_by_time(const SampleVisitor& visit) const;

    /// The summary of all samples, which it reads.
    [[nodiscard]] Summary summary() const;
    /// The summary of no samples, for callers that count() as they make their own visit.
    [[nodiscard]] Summary empty_summary() const;
    void count(const Sample& sample, Summary& summary) const;

    [[nodiscard]] const Damage& damage() const { return all_->damage; }

    /// Appends names, which replace earlier ones, to the file at path(); this object does not see
    /// them. Throws Error, and leaves the file as it was, if it has changed, is still being
    /// recorded or cannot be written.
    void append_names(std::span<const NamedLocation> names) const;

private:
    struct State;
    std::unique_ptr<State> state_;
    const Definitions* all_; ///< the state's
};

/// From the start to the stop, or as far as the samples go if the file was cut.
TimeRange time_range_of(const Recording& recording);

/// A nameless file in $TMPDIR. Empty if it cannot be made.
UniqueFd make_temporary_file();

/// Whether a path leads to a regular file that begins as a recording does.
bool is_recording(const std::string& path);

} // namespace cctrace
