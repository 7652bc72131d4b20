// SPDX-License-Identifier: GPL-2.0-only
#include "views/flame/page_samples.hpp"

#include "profile/names.hpp"

#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>
#include <fmt/core.h>

#include <optional>

namespace cctrace {
namespace {

/// A recording with more samples has them added up in slots of time.
constexpr std::size_t most_rows = 2'000'000;
constexpr std::size_t least_slots = 16;

// An entry's lowest two bits are a Quality, or `exited`.
enum Flag : std::uint32_t { exited = 3, lasts = 4, waits = 8, continues = 16, span = 32 };

std::uint32_t quality_bits(const Recording& recording, const Chain& chain)
{
    if (is_gone(chain.user) && is_whole(chain.kernel.ending))
        return exited;
    return static_cast<std::uint32_t>(recording.quality(chain));
}

} // namespace

void Numbers::add(std::initializer_list<std::uint64_t> numbers)
{
    for (std::uint64_t number : numbers) {
        for (; number >= 0x80; number >>= 7)
            bytes_ += static_cast<char>(number | 0x80);
        bytes_ += static_cast<char>(number);
    }
}

std::string Numbers::json() const
{
    namespace iterators = boost::archive::iterators;
    using Base64 = iterators::base64_from_binary<
        iterators::transform_width<std::string::const_iterator, 6, 8>>;
    return '"' + std::string(Base64(bytes_.begin()), Base64(bytes_.end())) + '"';
}

PageSamples::PageSamples(const Recording& recording, const Filter& filter, const Measure* extra,
                         const Detail& detail, CallTree& tree)
    : summary(recording.empty_summary())
{
    const TimeRange whole = time_range_of(recording);
    start_ = whole.begin;
    range_ = filter.clip(whole);

    ChainMapper mapper(recording, tree, detail);
    const std::vector<ThreadId> threads = last_names(recording.threads());
    const auto scale = extra ? std::optional(Scale(recording, filter, *extra)) : std::nullopt;

    // A wait that ended in the run queue has a second part.
    const auto for_each_part = [&](const Sample& sample, const auto& visit) {
        const EventKind kind = recording.events()[sample.event].kind;
        Entry entry{root_node, sample.event, threads[sample.thread],
                    quality_bits(recording, sample.chain)};
        Weights weights{1, sample.period,
                        scale && scale->measures(sample.event) ? scale->weigh(sample) : 0};
        const auto visit_stretch = [&](const TimeRange& stretch) {
            weights.period = stretch.length();
            visit(entry, stretch.begin, weights);
        };
        const Nanoseconds end = sample.time + sample.period;
        if (kind != EventKind::off_cpu) {
            entry.node = mapper.map(sample.chain);
            entry.flags |= kind == EventKind::span ? lasts | span : 0;
            return kind == EventKind::span ? visit_stretch(filter.clip({sample.time, end}))
                                           : visit(entry, sample.time, weights);
        }
        entry.flags |= lasts | waits;
        const TimeRange blocked = filter.clip({sample.time, sample.woken()});
        const TimeRange queued = filter.clip({sample.woken(), end});
        if (blocked.length() != 0 || queued.length() == 0) {
            entry.node = mapper.map_wait(sample.chain, sample.state);
            visit_stretch(blocked);
            entry.flags |= continues;
        }
        if (queued.length() != 0) {
            entry.node = mapper.map_wait(sample.chain, WaitState::runnable);
            visit_stretch(queued);
        }
    };

    recording.for_each_sample([&](const Sample& sample) {
        if (!filter.accepts(sample))
            return;
        recording.count(sample, summary);
        for_each_part(sample, [&](const Entry& entry, Nanoseconds time, const Weights& weights) {
            if (rows_.size() <= most_rows)
                add_row(entry, time, weights);
            else
                entries_.intern(entry);
        });
    });
    if (rows_.size() <= most_rows)
        return;

    grain_ = range_.length() / std::max(least_slots, most_rows / entries_.keys().size()) + 1;
    rows_.clear();
    struct Slot {
        Entry entry;
        std::uint32_t number;

        bool operator==(const Slot&) const = default;
    };
    Interner<Slot> slots;
    std::vector<Weights> sums;
    const auto add_up = [&](Entry entry, Nanoseconds time, Weights weights) {
        if ((entry.flags & lasts) != 0 && weights.period >= grain_)
            return add_row(entry, time, weights);
        if ((entry.flags & continues) != 0)
            weights = {.period = weights.period};
        entry.flags &= ~(lasts | continues);
        const Nanoseconds since = TimeRange{range_.begin, std::min(time, range_.end)}.length();
        const std::uint32_t id = slots.intern({entry, static_cast<std::uint32_t>(since / grain_)});
        sums.resize(slots.keys().size());
        sums[id] = {sums[id].samples + weights.samples, sums[id].period + weights.period,
                    sums[id].extra + weights.extra};
    };
    recording.for_each_sample([&](const Sample& sample) {
        if (filter.accepts(sample))
            for_each_part(sample, add_up);
    });
    for (std::size_t id = 0; id < sums.size(); ++id)
        add_row(slots.keys()[id].entry, range_.begin + slots.keys()[id].number * grain_, sums[id]);
}

PageSamples::PageSamples(const Comparison& comparison)
{
    for (const EventId side : {0, 1}) {
        for (const Profile::Entry& entry :
             (side == 0 ? comparison.before : comparison.after).entries)
            add_row({entry.node, side, 0, 0}, 0, {entry.amount.samples, entry.amount.weight});
    }
}

void PageSamples::add_row(const Entry& entry, Nanoseconds time, const Weights& weights)
{
    rows_.push_back({entries_.intern(entry), TimeRange{start_, time}.length(), weights});
}

std::string PageSamples::json() &&
{
    // In this order the page adds them up without missing its caches.
    std::ranges::stable_sort(rows_, {}, &Row::entry);
    Numbers rows;
    Row last{};
    for (const Row& row : rows_) {
        const bool changes = row.weights != last.weights;
        rows.add(
            {(row.entry - last.entry) << 1 | (changes ? 1U : 0U),
             row.time >= last.time ? 2 * (row.time - last.time) : 2 * (last.time - row.time) - 1});
        if (changes)
            rows.add({row.weights.samples, row.weights.period, row.weights.extra});
        last = row;
    }
    Numbers entries;
    for (const Entry& entry : entries_.keys())
        entries.add({entry.node, entry.event, entry.thread, entry.flags});
    return fmt::format(
        R"("begin":{},"end":{},"grain":{},"entryCount":{},"rowCount":{},"entries":{},"rows":{})",
        TimeRange{start_, range_.begin}.length(), TimeRange{start_, range_.end}.length(), grain_,
        entries_.keys().size(), rows_.size(), entries.json(), rows.json());
}

} // namespace cctrace
