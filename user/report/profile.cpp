// SPDX-License-Identifier: GPL-2.0-only
#include "report/profile.hpp"

#include "recording/display.hpp"
#include "recording/fields.hpp"

#include <algorithm>

namespace cctrace {
namespace {

/// Adds up amounts by the four words that come before the amount in a Row.
template <typename Row>
class Totals {
public:
    void add(const Row& row)
    {
        const auto& [a, b, c, d, amount] = row;
        const std::uint32_t id = ids_.intern({a, b, c, static_cast<std::uint32_t>(d)});
        if (id < rows_.size())
            rows_[id].amount += amount;
        else
            rows_.push_back(row);
    }

    std::vector<Row> take() { return std::move(rows_); }

private:
    Interner<std::array<std::uint32_t, 4>> ids_;
    std::vector<Row> rows_;
};

class Aggregator {
public:
    Aggregator(const Recording& recording, const Filter& filter, const Measure& measure,
               const Detail& detail, CallTree& tree)
        : filter_(filter), measure_(measure), detail_(detail), tree_(tree),
          mapper_(recording, tree, detail), events_(recording.events().size())
    {
        for (const EventId id : measure.events) {
            const Event& event = recording.events()[id];
            events_[id] = {.measured = true, .wait = event.kind == EventKind::off_cpu};
            if (measure.source == Measure::Source::field)
                events_[id].field = FieldDecoder(event).number(measure.field).value();
        }
    }

    void add(const Sample& sample)
    {
        const EventUse& use = events_[sample.event];
        if (!use.measured)
            return;
        const NodeId node = mapper_.map(sample.chain);
        if (use.wait)
            add_wait(sample, node);
        else
            entries_.add(
                {node, sample.event, sample.thread, Activity::running, {1, weigh(sample, use)}});
    }

    void finish(Profile& profile)
    {
        profile.entries = entries_.take();
        profile.wakeups = wakeups_.take();
        for (const Profile::Entry& entry : profile.entries)
            profile.total += entry.amount;
    }

private:
    struct EventUse {
        bool measured = false;
        bool wait = false;
        NumberField field{};
    };

    [[nodiscard]] std::uint64_t weigh(const Sample& sample, const EventUse& use) const
    {
        if (measure_.source == Measure::Source::field)
            return std::max<std::int64_t>(0, use.field.read(sample.fields));
        return measure_.source == Measure::Source::samples ? 1 : sample.period;
    }

    void add_wait(const Sample& sample, NodeId node)
    {
        const Nanoseconds queued = std::min(sample.runnable, sample.period);
        const Nanoseconds blocked = sample.period - queued;
        Amount first{1, filter_.overlap(sample.time, blocked)};
        Amount second{0, filter_.overlap(sample.time + blocked, queued)};
        if (measure_.source == Measure::Source::samples) {
            first.weight = 1;
            second.weight = 0;
        }
        add_state(sample, node, sample.state, first);
        if (second.weight > 0)
            add_state(sample, node, WaitState::runnable, second);

        if (detail_.wakers && sample.has_waker) {
            const Waker& waker = sample.waker;
            wakeups_.add({node, sample.thread, mapper_.map(waker.chain),
                          waker.interrupt ? Profile::interrupt : waker.thread, first});
        }
    }

    void add_state(const Sample& sample, NodeId node, WaitState state, const Amount& amount)
    {
        Activity activity = Activity::uninterruptible;
        if (state != WaitState::uninterruptible)
            activity = state == WaitState::runnable ? Activity::runnable : Activity::sleeping;
        if (detail_.states) {
            FrameId& frame = state_frames_[static_cast<std::size_t>(activity)];
            if (frame == 0)
                frame = mapper_.note("[" + std::string(name_of(state)) + "]", FrameKind::wait);
            node = tree_.add_node(node, frame);
        }
        entries_.add({node, sample.event, sample.thread, activity, amount});
    }

    const Filter& filter_;
    const Measure& measure_;
    const Detail& detail_;
    CallTree& tree_;
    ChainMapper mapper_;
    std::vector<EventUse> events_;
    std::array<FrameId, 4> state_frames_{}; ///< by activity
    Totals<Profile::Entry> entries_;
    Totals<Profile::Wakeup> wakeups_;
};

} // namespace

std::vector<std::uint64_t> Profile::weights(const CallTree& tree) const
{
    std::vector<std::uint64_t> weights(tree.nodes().size());
    for (const Entry& entry : entries)
        weights[entry.node] += entry.amount.weight;
    return weights;
}

Profile make_profile(const Recording& recording, const Filter& filter, const Measure& measure,
                     const Detail& detail, CallTree& tree)
{
    Profile profile;
    profile.summary = recording.empty_summary();
    Aggregator aggregator(recording, filter, measure, detail, tree);
    recording.for_each_sample([&](const Sample& sample) {
        if (filter.accepts(sample)) {
            recording.count(sample, profile.summary);
            aggregator.add(sample);
        }
    });
    aggregator.finish(profile);
    return profile;
}

} // namespace cctrace
