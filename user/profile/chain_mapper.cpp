// SPDX-License-Identifier: GPL-2.0-only
#include "profile/chain_mapper.hpp"

#include "base/text.hpp"
#include "profile/display.hpp"
#include "profile/names.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace cctrace {
namespace {

/// Whether a kernel function only waits or wakes, whatever the reason.
bool is_scheduler(std::string_view symbol)
{
    constexpr std::array prefixes{"schedule",
                                  "io_schedule",
                                  "preempt_schedule",
                                  "rt_mutex_schedule",
                                  "cond_resched",
                                  "wait_woken",
                                  "wait_for_co",
                                  "wait_on_bit",
                                  "out_of_line_wait_on_bit",
                                  "bit_wait",
                                  "futex_wait_queue",
                                  "futex_do_wait",
                                  "try_to_wake_up",
                                  "wake_up",
                                  "default_wake_function",
                                  "autoremove_wake_function"};
    symbol.remove_prefix(std::min(symbol.find_first_not_of('_'), symbol.size()));
    return std::ranges::any_of(prefixes, [&](auto prefix) { return symbol.starts_with(prefix); });
}

} // namespace

ChainMapper::ChainMapper(const Recording& recording, CallTree& tree, const Detail& detail)
    : recording_(recording), tree_(tree), detail_(detail), frames_(recording.locations().size()),
      rooted_(recording.stacks().size())
{
    if (!detail.interpreter &&
        std::ranges::count(recording.files(), FileKind::python, &File::kind) != 0)
        find_interpreters();
}

FileId ChainMapper::file_of(StackId stack) const
{
    return recording_.locations()[recording_.stacks()[stack].location].file;
}

bool ChainMapper::is_python(StackId stack) const
{
    return recording_.files()[file_of(stack)].kind == FileKind::python;
}

/// Python frames stand just inside a frame of the interpreter that runs them.
void ChainMapper::find_interpreters()
{
    const auto stacks = recording_.stacks();
    hidden_.resize(recording_.files().size());
    rooted_below_python_.resize(stacks.size());
    for (StackId id = empty_stack + 1; id < stacks.size(); ++id) {
        const StackId callers = stacks[id].callers;
        if (callers != empty_stack && is_python(id) && !is_python(callers))
            hidden_[file_of(callers)] = true;
    }
}

NodeId ChainMapper::map(const Chain& chain)
{
    NodeId node = detail_.user ? hang(root_node, chain.user) : root_node;
    if (detail_.kernel)
        node = hang(node, chain.kernel);
    if (node != root_node)
        return node;
    if (chain.kernel.stack != empty_stack)
        return tree_.add_node(node, note("[kernel]"));
    return tree_.add_node(node, note(detail_.user ? "[no stack]" : "[user]"));
}

StackId ChainMapper::above_scheduler(StackId kernel) const
{
    const auto stacks = recording_.stacks();
    while (kernel != empty_stack && is_scheduler(recording_.name(stacks[kernel].location).symbol))
        kernel = stacks[kernel].callers;
    return kernel;
}

NodeId ChainMapper::map_call(const Chain& chain)
{
    // Where a half is cut, all that there is may be needed to tell why.
    if (!detail_.short_waits || !is_whole(chain.kernel.ending))
        return map(chain);

    Chain call = chain;
    if (chain.user.stack == empty_stack || !detail_.user) {
        call.kernel.stack = above_scheduler(chain.kernel.stack);
    } else {
        call.kernel = {};
        const auto in_library = [&](StackId stack) {
            return stack != empty_stack && is_c_library(recording_.files()[file_of(stack)].path);
        };
        const auto stacks = recording_.stacks();
        while (in_library(call.user.stack) && in_library(stacks[call.user.stack].callers))
            call.user.stack = stacks[call.user.stack].callers;
    }
    NodeId node = map(call);
    while (tree_.frame_of(node).kind == FrameKind::inlined)
        node = tree_.nodes()[node].parent;
    return node;
}

NodeId ChainMapper::map_wait(const Chain& chain, WaitState state)
{
    const NodeId node = map_call(chain);
    if (!detail_.states)
        return node;

    FrameId reason = 0;
    if (detail_.short_waits && detail_.kernel && state != WaitState::runnable) {
        if (const StackId stack = above_scheduler(chain.kernel.stack); stack != empty_stack)
            reason = frames_at(recording_.stacks()[stack].location).front();
        if (reason == tree_.nodes()[node].frame)
            reason = 0;
    }
    FrameId& frame = states_[{state, reason}];
    if (frame == 0)
        frame = note(fmt::format("[{}{}{}]", name_of(state), reason == 0 ? "" : " in ",
                                 reason == 0 ? "" : tree_.text(tree_.frames()[reason].function)),
                     FrameKind::wait);
    return tree_.add_node(node, frame);
}

FrameId ChainMapper::note(std::string_view name, FrameKind kind)
{
    return tree_.add_frame({.function = tree_.add_text(name), .kind = kind});
}

NodeId ChainMapper::hang(NodeId base, const HalfChain& half)
{
    if (!is_whole(half.ending)) {
        FrameId& gap = gaps_[static_cast<std::size_t>(half.ending)];
        if (gap == 0)
            gap = note(incomplete_name(half.ending), FrameKind::incomplete);
        base = tree_.add_node(base, gap);
    }

    if (base == root_node || half.stack == empty_stack)
        return expand(base, half.stack, rooted_);
    const std::uint32_t graft = grafts_.intern({base, half.stack});
    if (graft == grafted_.size())
        grafted_.push_back(expand(base, half.stack, {}));
    return grafted_[graft];
}

NodeId ChainMapper::expand(NodeId base, StackId stack, std::span<NodeId> known, bool below_python)
{
    const auto stacks = recording_.stacks();
    const std::size_t others = pending_.size();
    NodeId node = base;
    for (; stack != empty_stack; stack = stacks[stack].callers) {
        if (!known.empty() && known[stack] != root_node) {
            node = known[stack];
            break;
        }
        if (!hidden_.empty() && !below_python && is_python(stack)) {
            node = expand(base, stack, known.empty() ? known : rooted_below_python_, true);
            break;
        }
        // The root stays, so that a program's chains all begin alike.
        if (!below_python || !hidden_[file_of(stack)] || stacks[stack].callers == empty_stack)
            pending_.push_back(stack);
    }
    for (; pending_.size() != others; pending_.pop_back()) {
        for (const FrameId frame : frames_at(stacks[pending_.back()].location))
            node =
                detail_.folded ? tree_.add_folded_node(node, frame) : tree_.add_node(node, frame);
        if (!known.empty())
            known[pending_.back()] = node;
    }
    return node;
}

const std::vector<FrameId>& ChainMapper::frames_at(LocationId id)
{
    std::vector<FrameId>& frames = frames_[id];
    if (!frames.empty())
        return frames;

    const Location& location = recording_.locations()[id];
    const File& file = recording_.files()[location.file];
    const TextId path = detail_.files ? tree_.add_text(escape(file.path)) : no_text;
    for (const DisplayFrame& shown : display_frames(recording_, id)) {
        if (shown.inlined && !detail_.inlined)
            continue;
        Frame frame{.function = tree_.add_text(shown.function), .file = path};
        if (location.guessed)
            frame.kind = FrameKind::guessed;
        else if (shown.inlined && detail_.files)
            frame.kind = FrameKind::inlined;
        else if (is_kernel(file.kind))
            frame.kind = FrameKind::kernel;
        else if (file.kind == FileKind::python)
            frame.kind = FrameKind::python;
        if (detail_.lines || (detail_.python_lines && frame.kind == FrameKind::python)) {
            frame.source_file = tree_.add_text(shown.source_file);
            frame.line = shown.line;
        }
        if (detail_.addresses)
            frame.location = id;
        frames.push_back(tree_.add_frame(frame));
    }
    std::ranges::reverse(frames);
    return frames;
}

} // namespace cctrace
