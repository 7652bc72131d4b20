// SPDX-License-Identifier: GPL-2.0-only
#include "views/report/histogram.hpp"

#include "base/text.hpp"

#include <algorithm>
#include <bit>

namespace cctrace {
namespace {

/// Each value, and how often it occurs.
using Values = std::vector<std::pair<std::int64_t, std::uint64_t>>;

std::int64_t bin_of(std::int64_t value)
{
    return value < 0 ? -1 : static_cast<std::int64_t>(std::bit_floor(std::uint64_t(value)));
}

/// The least value that so many percent do not exceed.
std::int64_t percentile(const Values& sorted, std::uint64_t count, unsigned percent)
{
    std::uint64_t seen = 0;
    for (const auto& [value, times] : sorted) {
        if (100 * static_cast<long double>(seen += times) >=
            percent * static_cast<long double>(count))
            return value;
    }
    return 0;
}

void fill(Histogram& histogram, Values values)
{
    std::ranges::sort(values);
    auto& bins = histogram.bins;
    for (const auto& [value, times] : values) {
        while (bins.empty() || bins.back().least < bin_of(value))
            bins.push_back(
                {bins.empty() || bins.back().least <= 0 ? bin_of(value) : 2 * bins.back().least});
        bins.back().count += times;
        histogram.count += times;
    }
    histogram.p50 = percentile(values, histogram.count, 50);
    histogram.p99 = percentile(values, histogram.count, 99);
    if (!values.empty())
        histogram.most = histogram.short_spans == 0 ? values.back().first
                                                    : std::max(histogram.most, values.back().first);
}

} // namespace

std::optional<Histogram> make_histogram(const Recording& recording, const Filter& filter,
                                        const Measure& measure, const std::string& field)
{
    const bool has_leaks = has_kind(recording, measure, EventKind::leak);
    const std::string name = !field.empty() ? field : has_leaks ? "bytes" : "duration";

    // By event. One of no size stands for the period.
    std::vector<std::optional<NumberField>> numbers(recording.events().size());
    bool is_duration = false;
    for (const EventId id : measure.events) {
        const Event& event = recording.events()[id];
        const bool lasts = name == "duration" && has_duration(event.kind);
        numbers[id] = lasts ? NumberField() : FieldDecoder(event).number(name);
        is_duration |= lasts;
    }
    if (std::ranges::none_of(numbers, [](auto& number) { return number.has_value(); }))
        return std::nullopt;

    Histogram histogram{escape(name), is_duration || (has_leaks && name == "age")};
    Values values;
    recording.for_each_sample([&](const Sample& sample) {
        if (const auto& number = numbers[sample.event]; number && filter.accepts(sample))
            values.emplace_back(number->size == 0 ? sample.period : number->read(sample.fields), 1);
    });
    for (const ShortSpans& spans : recording.short_spans()) {
        if (!is_duration || !numbers[spans.event] || !filter.accepts(spans) || spans.count == 0)
            continue;
        values.emplace_back(spans.time / spans.count, spans.count);
        histogram.short_spans += spans.count;
        histogram.most = std::max(histogram.most, static_cast<std::int64_t>(spans.longest));
    }
    fill(histogram, std::move(values));
    return histogram;
}

} // namespace cctrace
