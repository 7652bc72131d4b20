// SPDX-License-Identifier: GPL-2.0-only
#include "profile/weighted_tree.hpp"

#include <fmt/core.h>

#include <utility>

namespace cctrace {
namespace {

using Key = Grouping::Key;

bool is_code(const Frame& frame)
{
    return frame.kind < FrameKind::incomplete;
}

/// The frame without what the key does not tell apart.
Frame reduce(const Frame& frame, Key key)
{
    if (!is_code(frame))
        return frame;
    const FrameKind kind = frame.kind == FrameKind::python ? frame.kind : FrameKind::user;
    switch (key) {
    case Key::call:
        return {.function = frame.function, .file = frame.file, .kind = frame.kind};
    case Key::function:
        return {.function = frame.function, .file = frame.file, .kind = kind};
    case Key::file:
        return {.file = frame.file};
    case Key::source_file:
        return frame.source_file == no_text ? Frame{.file = frame.file}
                                            : Frame{.source_file = frame.source_file};
    case Key::line:
        break;
    }
    return {frame.function, frame.file, FrameKind::user, frame.source_file, frame.line};
}

Row describe(const CallTree& tree, const Frame& frame, Key key)
{
    const std::string& function = tree.text(frame.function);
    const std::string& file = tree.text(frame.file);
    const std::string& source = tree.text(frame.source_file);
    if (!is_code(frame) || key == Key::call || key == Key::function)
        return {.name = function, .file = file, .kind = frame.kind};

    const FrameKind kind = frame.kind == FrameKind::kernel ? frame.kind : FrameKind::user;
    if (key == Key::file)
        return {.name = file, .kind = kind};
    if (key == Key::source_file && source.empty())
        return {.name = "[no source]", .file = file, .kind = kind};
    if (key == Key::source_file)
        return {.name = source, .kind = kind};
    return {.name = source.empty() ? "[no line]" : fmt::format("{}:{}", source, frame.line),
            .file = file,
            .function = function,
            .kind = kind};
}

} // namespace

Grouping::Grouping(const CallTree& tree, Key key)
{
    Interner<Frame> groups;
    for (const Frame& frame : tree.frames()) {
        const std::uint32_t group = of_frame.emplace_back(groups.intern(reduce(frame, key)));
        if (group == rows.size())
            rows.push_back(describe(tree, frame, key));
        // A function is marked as inlined or guessed only if it never is anything else.
        rows[group].kind = std::min(rows[group].kind, frame.kind);
    }
}

WeightedTree::WeightedTree(const CallTree& call_tree, std::vector<std::uint64_t> weights)
    : tree(call_tree), children(tree), total(tree.totals(std::move(weights)))
{
}

std::vector<Row> WeightedTree::weigh(const Grouping& grouping) const
{
    struct Sum {
        std::uint64_t self = 0;
        std::uint64_t total = 0;
        std::uint32_t calls = 0; ///< on the path to the current node
        bool is_wait = false;
    };
    std::vector<Sum> sums;
    for (const Row& row : grouping.rows)
        sums.push_back({.is_wait = row.kind == FrameKind::wait});

    children.walk(
        [&](NodeId node, std::uint32_t) {
            Sum& sum = sums[group_of(node, grouping)];
            if (total[node] == 0 || sum.is_wait)
                return false;
            // A function's own weight is what is left once each callee has taken its part.
            sum.self += total[node];
            sums[group_of(tree.nodes()[node].parent, grouping)].self -= total[node];
            if (sum.calls++ == 0)
                sum.total += total[node];
            return true;
        },
        [&](NodeId node) { --sums[group_of(node, grouping)].calls; });
    sums[group_of(root_node, grouping)] = {};

    std::vector<Row> rows = grouping.rows;
    for (std::size_t group = 0; group < rows.size(); ++group) {
        rows[group].self = sums[group].self;
        rows[group].total = sums[group].total;
    }
    return rows;
}

} // namespace cctrace
