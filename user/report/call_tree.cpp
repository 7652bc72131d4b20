// SPDX-License-Identifier: GPL-2.0-only
#include "report/call_tree.hpp"

#include <algorithm>

namespace cctrace {

std::string_view name_of(FrameKind kind)
{
    constexpr std::array names{"user", "kernel", "inlined", "guessed", "incomplete", "note"};
    return names.at(static_cast<std::size_t>(kind));
}

CallTree::CallTree()
{
    add_text("");
    add_node(root_node, add_frame({.function = add_text("all"), .kind = FrameKind::note}));
}

TextId CallTree::add_text(std::string_view text)
{
    if (const auto known = text_ids_.find(text); known != text_ids_.end())
        return known->second;
    const auto id = static_cast<TextId>(texts_.size());
    text_ids_.emplace(texts_.emplace_back(text), id);
    return id;
}

std::vector<FrameId> CallTree::stack(NodeId node) const
{
    std::vector<FrameId> frames;
    for (; node != root_node; node = nodes()[node].parent)
        frames.push_back(nodes()[node].frame);
    std::ranges::reverse(frames);
    return frames;
}

} // namespace cctrace
