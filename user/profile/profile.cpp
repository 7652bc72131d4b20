// SPDX-License-Identifier: GPL-2.0-only
#include "profile/profile.hpp"

#include <algorithm>
#include <optional>

namespace cctrace {
namespace {

Activity activity_of(WaitState state)
{
    if (state == WaitState::uninterruptible)
        return Activity::uninterruptible;
    return state == WaitState::runnable ? Activity::runnable : Activity::sleeping;
}

/// Samples are first added up by what they hold, so that each costs one look-up. Their chains
/// become nodes only afterwards.
struct SampleKey {
    StackId user;
    StackId kernel;
    EventId event;
    ThreadId thread;
    Ending user_ending;
    Ending kernel_ending;
    WaitState state;
    bool waits;

    [[nodiscard]] Chain chain() const { return {{kernel, kernel_ending}, {user, user_ending}}; }
    bool operator==(const SampleKey&) const = default;
};

struct EntryKey {
    NodeId node;
    EventId event;
    ThreadId thread;
    Activity activity;

    bool operator==(const EntryKey&) const = default;
};

struct WakeupKey {
    NodeId node;
    ThreadId thread;
    NodeId waker_node;
    ThreadId waker;

    bool operator==(const WakeupKey&) const = default;
};

class Aggregator {
public:
    Aggregator(const Recording& recording, const Filter& filter, const Measure& measure,
               const Detail& detail, CallTree& tree)
        : filter_(filter), measure_(measure), detail_(detail), mapper_(recording, tree, detail),
          scale_(recording, filter, measure)
    {
    }

    void add(const Sample& sample)
    {
        if (!scale_.measures(sample.event))
            return;
        if (scale_.is_wait(sample.event))
            add_wait(sample);
        else
            add(sample, std::nullopt, {1, scale_.weigh(sample)});
    }

    void finish(Profile& profile)
    {
        Tally<EntryKey> entries;
        std::move(samples_).drain([&](const SampleKey& key, const Amount& amount) {
            const NodeId node =
                key.waits ? mapper_.map_wait(key.chain(), key.state) : mapper_.map(key.chain());
            const Activity activity = key.waits ? activity_of(key.state) : Activity::running;
            entries.add({node, key.event, key.thread, activity}, amount);
        });
        profile.entries.reserve(entries.most_keys());
        std::move(entries).drain([&](const EntryKey& key, const Amount& amount) {
            profile.entries.push_back({key.node, key.event, key.thread, key.activity, amount});
            profile.total += amount;
        });
        std::move(wakeups_).drain([&](const WakeupKey& key, const Amount& amount) {
            profile.wakeups.push_back({key.node, key.thread, key.waker_node, key.waker, amount});
        });
    }

private:
    void add(const Sample& sample, std::optional<WaitState> state, const Amount& amount)
    {
        const auto& [kernel, user] = sample.chain;
        samples_.add({user.stack, kernel.stack, sample.event, sample.thread, user.ending,
                      kernel.ending, state.value_or(WaitState{}), state.has_value()},
                     amount);
    }

    void add_wait(const Sample& sample)
    {
        const Nanoseconds queued = std::min(sample.runnable, sample.period);
        const Nanoseconds blocked = sample.period - queued;
        Amount first{1, filter_.overlap(sample.time, blocked)};
        Amount second{0, filter_.overlap(sample.time + blocked, queued)};
        if (measure_.source == Measure::Source::samples) {
            first.weight = 1;
            second.weight = 0;
        }
        // A thread that was preempted has no first part, and neither may a clipped wait.
        if (first.weight == 0 && second.weight != 0)
            std::swap(first.samples, second.samples);
        else
            add(sample, sample.state, first);
        if (second.weight != 0)
            add(sample, WaitState::runnable, second);

        if (detail_.wakers && sample.has_waker) {
            const Waker& waker = sample.waker;
            wakeups_.add({mapper_.map_call(sample.chain), sample.thread,
                          mapper_.map_call(waker.chain),
                          waker.interrupt ? Profile::interrupt : waker.thread},
                         {1, first.weight});
        }
    }

    const Filter& filter_;
    const Measure& measure_;
    const Detail& detail_;
    ChainMapper mapper_;
    Scale scale_;
    Tally<SampleKey> samples_;
    Tally<WakeupKey> wakeups_;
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
