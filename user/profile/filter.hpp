// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "fields/predicate.hpp"
#include "recording/recording.hpp"

#include <string>
#include <vector>

namespace cctrace {

/// What the user asked to see. A sample must match one item of each list that is not empty.
struct Criteria {
    std::vector<std::string> events; ///< globs
    std::vector<std::uint32_t> pids;
    std::vector<std::uint32_t> tids;
    std::vector<std::string> comms;   ///< globs
    std::vector<std::string> symbols; ///< for matches_function(), anywhere in the chain
    /// "FROM,TO" in seconds since the recording began, or after '@' on the samples' own clock.
    /// Either end may be left out.
    std::string time;
    std::vector<std::pair<std::uint32_t, std::uint32_t>>
        cpus{};                       ///< the first and last of each range
    std::vector<std::string> where{}; ///< expressions, which must all hold
    bool no_idle = false;
};

/// Criteria, applied to one recording. It does not change once made.
class Filter {
public:
    /// Throws Error for a malformed time range, and for a criterion that nothing recorded matches.
    explicit Filter(const Recording& recording, const Criteria& criteria = {});

    [[nodiscard]] bool accepts_event(EventId event) const { return events_[event]; }
    [[nodiscard]] bool accepts_thread(ThreadId thread) const { return threads_[thread]; }
    /// A wait or a span passes if any part of it is in the time range.
    [[nodiscard]] bool accepts(const Sample& sample) const;

    /// Of those, only the event and the thread are known.
    [[nodiscard]] bool accepts(const ShortSpans& spans) const
    {
        return events_[spans.event] && threads_[spans.thread] && !splits_threads();
    }

    /// How much of a span of time is in the range.
    [[nodiscard]] Nanoseconds overlap(Nanoseconds begin, Nanoseconds length) const;

    /// Whether it takes only some of a thread's time: by a time range, a symbol, a CPU or a field.
    [[nodiscard]] bool splits_threads() const;

    /// The part of a stretch of time that is in the range.
    [[nodiscard]] TimeRange clip(TimeRange range) const
    {
        return {std::max(range.begin, from_), std::min(range.end, to_)};
    }

    /// The criteria as options, escaped: "--comm nginx --time 1,2". Empty if there are none.
    [[nodiscard]] const std::string& words() const { return words_; }

private:
    void compile(const Recording& recording, const std::vector<std::string>& where);
    [[nodiscard]] bool satisfies(const Sample& sample) const;

    std::string words_;
    std::vector<bool> events_;
    std::vector<bool> lasts_; ///< by event
    std::vector<bool> threads_;
    std::vector<bool> stacks_; ///< empty if no symbol is asked for
    std::vector<std::pair<std::uint32_t, std::uint32_t>> cpus_;
    // By event and by thread. Both are empty without an expression.
    std::vector<Predicate> predicates_;
    std::vector<cctrace_thread> identities_;
    Nanoseconds from_ = 0;
    Nanoseconds to_ = UINT64_MAX; ///< the first moment outside
};

/// "cpu-clock, off-cpu", escaped, for messages.
std::string event_names(const Recording& recording);

} // namespace cctrace
