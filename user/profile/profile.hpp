// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "profile/chain_mapper.hpp"
#include "profile/measure.hpp"
#include "profile/tally.hpp"

#include <vector>

namespace cctrace {

/// What a thread was doing. Any event but a wait finds it running.
enum class Activity : std::uint32_t { running, runnable, sleeping, uninterruptible };

/// The samples of a recording, added up by stack. Its nodes belong to a CallTree.
struct Profile {
    /// Entries of several events, threads or activities may share a node. A wait that ended in
    /// the run queue is in two entries, and counts as a sample in one of them.
    struct Entry {
        NodeId node = root_node;
        EventId event = 0;
        ThreadId thread = 0;
        Activity activity = Activity::running;
        Amount amount;
    };

    /// The waits of one thread at one stack that one other stack ended.
    struct Wakeup {
        NodeId node = root_node;
        ThreadId thread = 0;
        NodeId waker_node = root_node;
        ThreadId waker = 0; ///< or `interrupt`
        Amount amount;      ///< until the wake-up
    };
    static constexpr ThreadId interrupt = UINT32_MAX;

    std::vector<Entry> entries; ///< in the order of their first samples
    std::vector<Wakeup> wakeups;
    Amount total;
    /// Of the samples that pass the filter, in the measure or not.
    Summary summary;

    /// For each node of the tree, the weight of the stacks that end there.
    [[nodiscard]] std::vector<std::uint64_t> weights(const CallTree& tree) const;
};

/// Reads the samples once. Waits are clipped to the filter's time range, and negative fields
/// weigh nothing.
Profile make_profile(const Recording& recording, const Filter& filter, const Measure& measure,
                     const Detail& detail, CallTree& tree);

} // namespace cctrace
