// SPDX-License-Identifier: GPL-2.0-only
#include "profile/call_tree.hpp"

#include "base/text.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace cctrace {

std::string_view name_of(FrameKind kind)
{
    constexpr std::array names{"user",    "kernel",     "python", "inlined",
                               "guessed", "incomplete", "note",   "wait"};
    return names.at(static_cast<std::size_t>(kind));
}

CallTree::CallTree()
{
    add_text("");
    nodes_.push_back(
        {root_node, add_frame({.function = add_text("all"), .kind = FrameKind::note})});
}

TextId CallTree::add_text(std::string_view text)
{
    if (const auto known = text_ids_.find(text); known != text_ids_.end())
        return known->second;
    const auto id = static_cast<TextId>(texts_.size());
    text_ids_.emplace(texts_.emplace_back(text), id);
    return id;
}

NodeId CallTree::add_node(NodeId parent, FrameId frame)
{
    const Node node{parent, frame};
    const auto next = static_cast<NodeId>(nodes_.size());
    if (parent + 1 != next) {
        if (nodes_[parent + 1] == node)
            return parent + 1;
        if (const std::uint32_t branch = branches_.intern(node); branch < branch_nodes_.size())
            return branch_nodes_[branch];
        branch_nodes_.push_back(next);
    }
    nodes_.push_back(node);
    return next;
}

NodeId CallTree::add_folded_node(NodeId parent, FrameId frame)
{
    constexpr std::size_t longest_loop = 16;

    NodeId earlier = parent;
    for (std::size_t length = 1; length <= longest_loop && earlier != root_node; ++length) {
        const Node& node = nodes()[earlier];
        if (node.frame == frame && (length == 1 || ends_alike(parent, node.parent, length))) {
            if (earlier >= recursive_.size())
                recursive_.resize(nodes().size());
            recursive_[earlier] = true;
            return earlier;
        }
        earlier = node.parent;
    }
    return add_node(parent, frame);
}

bool CallTree::ends_alike(NodeId one, NodeId other, std::size_t length) const
{
    // The root's frame is in no stack, so the shorter stack fails there.
    for (; length != 0 && nodes()[one].frame == nodes()[other].frame; --length) {
        one = nodes()[one].parent;
        other = nodes()[other].parent;
    }
    return length == 0;
}

std::vector<std::uint64_t> CallTree::totals(std::vector<std::uint64_t> weights) const
{
    for (std::size_t node = weights.size() - 1; node != root_node; --node)
        weights[nodes()[node].parent] += weights[node];
    return weights;
}

std::vector<FrameId> CallTree::stack(NodeId node) const
{
    std::vector<FrameId> frames;
    for (; node != root_node; node = nodes()[node].parent)
        frames.push_back(nodes()[node].frame);
    std::ranges::reverse(frames);
    return frames;
}

std::vector<std::string> CallTree::names(NodeId node) const
{
    std::vector<std::string> names;
    for (; node != root_node; node = nodes()[node].parent) {
        const Frame& frame = frame_of(node);
        names.push_back(name_of(frame));
        if (frame.kind == FrameKind::python && frame.line != 0)
            names.back() += fmt::format(" ({}:{})", base_name(text(frame.source_file)), frame.line);
    }
    return names;
}

} // namespace cctrace
