// SPDX-License-Identifier: GPL-2.0-only
#include "recording/format/amendments.hpp"

namespace cctrace::format {
namespace {

/// The frames of folded functions get locations of their own, with the name that was called.
class Unfolder {
public:
    Unfolder(const Amendments& amendments, Contents& contents)
        : callees_(amendments.callees), contents_(contents)
    {
    }

    LocationId as_called_from(LocationId location, LocationId caller)
    {
        // Each can have a long name, so a hostile file could otherwise fill the memory.
        constexpr std::size_t most_made = 1 << 14;
        const auto found = callees_.find(caller);
        if (found == callees_.end() || made_.size() == most_made ||
            contents_.locations[location].file != contents_.locations[caller].file ||
            contents_.names[location].start != found->second.start)
            return location;

        const auto [entry, is_new] =
            made_.try_emplace({location, found->second.symbol}, contents_.locations.size());
        if (is_new) {
            // Its lines and inlined functions may be those of the twin.
            contents_.locations.push_back(contents_.locations[location]);
            contents_.names.push_back({found->second.symbol, found->second.start, {}});
        }
        return entry->second;
    }

private:
    const std::unordered_map<LocationId, Callee>& callees_;
    Contents& contents_;
    std::map<std::pair<LocationId, std::string_view>, LocationId> made_;
};

} // namespace

std::uint64_t Amendments::most_bytes(const Contents& contents) const
{
    const bool has_work = !verdicts.empty() || !callees.empty();
    return has_work ? contents.stacks.size() * (sizeof(StackNode) + sizeof(StackId) + 1) : 0;
}

void Amendments::apply_to(Contents& contents) const
{
    if (most_bytes(contents) == 0)
        return;
    std::vector<CodeVerdict> verdict_on(contents.locations.size());
    for (const auto& [location, verdict] : verdicts)
        verdict_on[location] = verdict;
    Unfolder unfolder(*this, contents);

    contents.amended.resize(contents.stacks.size());
    for (StackId id = empty_stack + 1; id < contents.amended.size(); ++id) {
        const StackNode old = contents.stacks[id];
        contents.amended[id] = id;
        if ((contents.stack_flags[id] & Contents::lost) != 0)
            continue;

        StackNode node{old.location, contents.amended[old.callers]};
        std::uint8_t flags = contents.stack_flags[node.callers];
        if (old.callers == empty_stack) {
            flags = contents.stack_flags[id];
            if (verdict_on[old.location] == CodeVerdict::true_rule)
                flags |= Contents::rooted;
        } else if (const LocationId caller = contents.stacks[old.callers].location;
                   verdict_on[caller] == CodeVerdict::false_return) {
            node.callers = empty_stack;
            flags = Contents::refuted;
        } else {
            node.location = unfolder.as_called_from(old.location, caller);
        }
        if (contents.locations[old.location].guessed)
            flags |= Contents::guessed;

        if (node.location == old.location && node.callers == old.callers) {
            contents.stack_flags[id] = flags;
        } else {
            contents.amended[id] = contents.stacks.size();
            contents.stacks.push_back(node);
            contents.stack_flags.push_back(flags);
        }
    }
}

} // namespace cctrace::format
