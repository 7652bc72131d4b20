// SPDX-License-Identifier: GPL-2.0-only
#include "views/report/leaks.hpp"

#include <algorithm>
#include <numeric>

namespace cctrace {
namespace {

struct Group {
    Leaks::Chain chain;
    std::array<std::uint64_t, Leaks::steps> changes{}; ///< a loss wraps around
};

std::size_t step_of(const Progress& progress, Nanoseconds time)
{
    const Nanoseconds length = progress.end - std::min(progress.begin, progress.end);
    const Nanoseconds since = time - std::min(progress.begin, time);
    return std::min<std::size_t>(since / (length / Leaks::steps + 1), Leaks::steps - 1);
}

} // namespace

Leaks make_leaks(const Recording& recording, const Filter& filter, const Measure& measure,
                 Detail detail, std::size_t limit)
{
    const EventId event = measure.events.front();
    const FieldDecoder decoder(recording.events()[event]);
    const NumberField age = decoder.number("age").value_or(NumberField());
    const NumberField site = decoder.number("site").value_or(NumberField());

    CallTree tree;
    detail.python_lines = true;
    ChainMapper mapper(recording, tree, detail);
    std::map<NodeId, Group> groups;
    std::unordered_map<std::int64_t, Group*> by_site;
    recording.for_each_sample([&](const Sample& sample) {
        if (sample.event != event || !filter.accepts(sample))
            return;
        Group& group = groups[mapper.map(sample.chain)];
        group.chain.bytes += sample.period;
        ++group.chain.blocks;
        group.chain.oldest = std::max<Nanoseconds>(group.chain.oldest, age.read(sample.fields));
        by_site[site.read(sample.fields)] = &group;
    });
    for (const Growth& growth : recording.growth()) {
        if (const auto found = by_site.find(growth.site); found != by_site.end())
            found->second->changes.at(step_of(recording.progress(), growth.time)) +=
                growth.gained - growth.lost;
    }

    std::vector<std::pair<NodeId, Group>> heaviest(groups.begin(), groups.end());
    std::ranges::stable_sort(heaviest, std::greater(),
                             [](auto& one) { return one.second.chain.bytes; });
    Leaks leaks{
        {}, heaviest.size() - std::min(heaviest.size(), limit), !recording.growth().empty()};
    for (auto& [node, group] : std::span(heaviest).first(heaviest.size() - leaks.omitted)) {
        group.chain.stack = tree.names(node);
        std::partial_sum(group.changes.begin(), group.changes.end(), group.chain.held.begin());
        for (std::uint64_t& held : group.chain.held)
            held = std::max<std::int64_t>(0, static_cast<std::int64_t>(held));
        leaks.chains.push_back(std::move(group.chain));
    }
    return leaks;
}

} // namespace cctrace
