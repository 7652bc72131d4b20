// SPDX-License-Identifier: GPL-2.0-only
#include "recording/format/renames.hpp"

namespace cctrace::format {

Renamer::Renamer(Renames renames, Contents& contents)
    : contents_(contents), is_affected_(contents.stacks.size())
{
    for (auto& [location, names] : renames) {
        for (LaterName& later : names) {
            locations_[location][later.since] = contents.locations.size();
            renamed_.times.push_back(later.since);
            contents.locations.push_back(contents.locations[location]);
            contents.names.push_back(std::move(later.name));
        }
    }
    std::ranges::sort(renamed_.times);
    for (StackId id = empty_stack + 1; id < is_affected_.size(); ++id) {
        const auto [location, callers] = contents.stacks[id];
        is_affected_[id] = is_affected_[callers] || locations_.contains(location);
    }
}

std::uint64_t Renamer::add(const Sample& sample)
{
    constexpr std::uint64_t entry_size = 64;
    const std::size_t before = nodes_.size() + renamed_.stacks.size();
    add(sample.chain.user.stack, sample.time);
    if (sample.has_waker)
        add(sample.waker.chain.user.stack, sample.woken());
    return (nodes_.size() + renamed_.stacks.size() - before) * entry_size;
}

void Renamer::add(StackId stack, Nanoseconds time)
{
    if (!is_affected_[stack] || renamed_.stacks.contains(renamed_.key(stack, time)))
        return;
    std::vector<StackId> inner;
    StackId result = stack;
    for (; is_affected_[result]; result = contents_.stacks[result].callers)
        inner.push_back(result);
    for (; !inner.empty(); inner.pop_back())
        result = node(inner.back(),
                      {location_at(contents_.stacks[inner.back()].location, time), result});
    renamed_.stacks[renamed_.key(stack, time)] = result;
}

LocationId Renamer::location_at(LocationId location, Nanoseconds time) const
{
    const auto found = locations_.find(location);
    if (found == locations_.end())
        return location;
    const auto next = found->second.upper_bound(time);
    return next == found->second.begin() ? location : std::prev(next)->second;
}

StackId Renamer::node(StackId original, StackNode wanted)
{
    const StackNode old = contents_.stacks[original];
    if (old.location == wanted.location && old.callers == wanted.callers)
        return original;
    const auto [entry, is_new] = nodes_.try_emplace(
        std::uint64_t{wanted.callers} << 32 | wanted.location, contents_.stacks.size());
    if (is_new) {
        contents_.stacks.push_back(wanted);
        contents_.stack_flags.push_back(contents_.stack_flags[original]);
    }
    return entry->second;
}

void Renamer::finish() &&
{
    contents_.renamed = std::move(renamed_);
}

} // namespace cctrace::format
