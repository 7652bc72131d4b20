// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/code_name.hpp"
#include "base/unique_fd.hpp"
#include "recording/model.hpp"
#include "recording/summary.hpp"

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cctrace {

/// A frame and its callers. `callers` is always less than the node's own id.
struct StackNode {
    LocationId location = 0;
    StackId callers = empty_stack;
};

/// What is missing from a file.
struct Damage {
    bool cut = false; ///< its end
    std::uint64_t corrupt_chunks = 0;
};

struct NamedLocation {
    LocationId location = 0;
    CodeName name;
};

/// A recording, open for reading. Definitions are in memory; samples are read on each visit.
///
/// Every id that it hands out is valid, whatever the file holds. All text in it is untrusted.
/// Its const members may be called from several threads at once.
class Recording {
public:
    /// The sample, and the fields that it borrows, last only as long as the call.
    using Visitor = std::function<void(const Sample&)>;

    /// Throws Error if the file cannot be read as a recording. "-" is the standard input.
    explicit Recording(const std::string& path);
    /// `path` is for messages only.
    Recording(UniqueFd input, const std::string& path);
    Recording(Recording&&) noexcept;
    Recording& operator=(Recording&&) noexcept;
    ~Recording();

    [[nodiscard]] const std::string& path() const;
    [[nodiscard]] const Header& header() const;
    [[nodiscard]] const Progress& progress() const;
    [[nodiscard]] std::span<const ThreadTimes> thread_times() const;

    // Indexed by id.
    [[nodiscard]] std::span<const Event> events() const;
    [[nodiscard]] std::span<const File> files() const;
    [[nodiscard]] std::span<const Location> locations() const;
    [[nodiscard]] std::span<const Thread> threads() const;
    /// The node of empty_stack means nothing.
    [[nodiscard]] std::span<const StackNode> stacks() const;

    /// A location that was never named has no symbol, and starts at its own address.
    [[nodiscard]] const CodeName& name(LocationId location) const;
    /// The unwind rule in words, if a chain stopped there and the rule was noted.
    [[nodiscard]] std::string_view rule(LocationId location) const;

    /// A stack's locations, innermost first.
    [[nodiscard]] std::vector<LocationId> frames(StackId stack) const;
    [[nodiscard]] Quality quality(const HalfChain& half) const;
    [[nodiscard]] Quality quality(const Chain& chain) const;

    /// Visits every sample in the order of the file, which is the fast way. No half is DEFERRED.
    void for_each_sample(const Visitor& visit) const;
    /// The same by Sample::time, and in the order of the file where times are equal.
    void for_each_sample_by_time(const Visitor& visit) const;

    /// The summary of all samples, which it reads.
    [[nodiscard]] Summary summary() const;
    /// The summary of no samples, for callers that count() as they make their own visit.
    [[nodiscard]] Summary empty_summary() const;
    void count(const Sample& sample, Summary& summary) const;

    [[nodiscard]] const Damage& damage() const;
    /// Warns on stderr if anything is missing. Every reading command calls it once.
    void warn_of_damage() const;

    /// Appends names, which replace earlier ones, to the file at path(); this object does not see
    /// them. Throws Error, and leaves the file as it was, if it has changed, is still being
    /// recorded or cannot be written.
    void append_names(std::span<const NamedLocation> names) const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

} // namespace cctrace
