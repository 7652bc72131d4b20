// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "profile/fields.hpp"
#include "profile/filter.hpp"

#include <string>
#include <vector>

namespace cctrace {

/// Which events make a profile, and what each of their samples weighs.
struct Measure {
    enum class Source : std::uint8_t { period, samples, field };

    std::string name; ///< escaped: "on-CPU time", "kmem:kmalloc"
    std::string unit; ///< escaped: "nanoseconds", "events", "bytes", "samples", "bytes_req"
    Source source = Source::period;
    std::string field;
    std::vector<EventId> events;

    [[nodiscard]] bool is_time() const;
    /// "1.50 s", "1,024"
    [[nodiscard]] std::string format(std::uint64_t weight) const;
    /// "on-CPU time: 1.50 s"
    [[nodiscard]] std::string describe(std::uint64_t weight) const;
};

/// Weighs samples by a measure. It borrows the filter.
class Scale {
public:
    Scale(const Recording& recording, const Filter& filter, const Measure& measure);

    [[nodiscard]] bool measures(EventId event) const { return events_[event].measured; }
    [[nodiscard]] bool is_wait(EventId event) const { return events_[event].is_wait; }

    /// A wait or a span is clipped to the filter's time range, and a negative field weighs nothing.
    [[nodiscard]] std::uint64_t weigh(const Sample& sample) const
    {
        const Use& use = events_[sample.event];
        if (source_ == Measure::Source::field)
            return std::max<std::int64_t>(0, use.field.read(sample.fields)) * use.every;
        if (source_ == Measure::Source::samples)
            return 1;
        return use.lasts ? filter_.overlap(sample.time, sample.period) : sample.period;
    }

private:
    struct Use {
        bool measured = false;
        bool is_wait = false;
        bool lasts = false;
        std::uint64_t every = 1;
        NumberField field{};
    };

    const Filter& filter_;
    Measure::Source source_;
    std::vector<Use> events_;
};

inline constexpr std::string_view wall_clock_name = "wall-clock time";

/// Every measure that the events which pass the filter can give, by Source::period:
/// spans, leaks, on-CPU time, all tracepoints together, each other event, off-CPU time, wall-clock
/// time.
std::vector<Measure> all_measures(const Recording& recording, const Filter& filter);

/// The measure for `--weight`: "on-cpu", "off-cpu", "wall", "samples" or an event's field.
/// "" gives the first of all_measures(). Throws Error if the recording cannot give it.
Measure choose_measure(const Recording& recording, const Filter& filter, const std::string& weight);

/// Whether some of a measure's events are of this kind.
bool has_kind(const Recording& recording, const Measure& measure, EventKind kind);

inline bool has_waits(const Recording& recording, const Measure& measure)
{
    return has_kind(recording, measure, EventKind::off_cpu);
}

/// Whether both timer samples and waits pass the filter.
bool has_wall_clock(const Recording& recording, const Filter& filter);

} // namespace cctrace
