// SPDX-License-Identifier: GPL-2.0-only
#include "recording/stack_tree.hpp"

#include <utility>

namespace cctrace {

StackTree::StackTree() : nodes_(1), slots_(std::size_t{1} << (64 - shift_)) {}

StackId StackTree::add(StackId callers, LocationId location, bool guessed)
{
    const auto id = static_cast<StackId>(nodes_.size());
    Node& parent = nodes_[callers];
    if (parent.first_child == empty_stack) {
        parent.first_location = location;
        parent.first_child = id;
    } else {
        if (++used_slots_ > slots_.size() / 2)
            grow();
        const std::uint64_t key = key_of(callers, location);
        slots_[slot_of(key)] = {key, id};
    }
    nodes_.push_back({.outermost = callers == empty_stack ? location : parent.outermost,
                      .guessed = guessed || parent.guessed});
    return id;
}

void StackTree::grow()
{
    --shift_;
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
        if (slot.child != empty_stack)
            slots_[slot_of(slot.key)] = slot;
    }
}

} // namespace cctrace
