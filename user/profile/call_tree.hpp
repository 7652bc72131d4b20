// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "profile/interner.hpp"

#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>

namespace cctrace {

using TextId = std::uint32_t;
using FrameId = std::uint32_t;
using NodeId = std::uint32_t;

constexpr TextId no_text = 0;
/// The parent of the outermost frames. Its own frame, "all", is part of no stack.
constexpr NodeId root_node = 0;

/// Where several apply, the later one holds.
enum class FrameKind : std::uint32_t {
    user,
    kernel,
    python,
    inlined,
    guessed,
    incomplete, ///< stands for missing callers
    note,       ///< not code: "[no stack]"
    wait,       ///< the state in which its caller waits: "[sleeping]"
};

std::string_view name_of(FrameKind kind);

/// A frame as people see it. The addresses in one function make one frame.
struct Frame {
    TextId function = no_text;
    TextId file = no_text; ///< the path of the binary
    FrameKind kind = FrameKind::user;
    TextId source_file = no_text;
    std::uint32_t line = 0;
    std::uint32_t location = nowhere; ///< in the recording

    static constexpr std::uint32_t nowhere = UINT32_MAX;

    bool operator==(const Frame&) const = default;
};

/// A frame and its callers. `parent` is always less than the node's own id, so a loop over the
/// nodes can do the work of a recursion, which the deepest stacks would not survive.
struct Node {
    NodeId parent = root_node;
    FrameId frame = 0;

    bool operator==(const Node&) const = default;
};

/// Distinct stacks of frames, without weights. Several profiles may share one.
/// All its text is escaped. For one thread at a time.
class CallTree {
public:
    CallTree();
    CallTree(const CallTree&) = delete;
    CallTree& operator=(const CallTree&) = delete;

    TextId add_text(std::string_view text);
    FrameId add_frame(const Frame& frame) { return frames_.intern(frame); }
    NodeId add_node(NodeId parent, FrameId frame);

    /// The same, but a frame that goes round a loop of calls again gives the node of the last
    /// round: "f f" becomes "f", and "f g f g f" becomes "f g f". So a folded stack keeps its
    /// leaf, all of its functions, and each call between two of them.
    NodeId add_folded_node(NodeId parent, FrameId frame);
    /// Whether add_folded_node() has come back to a node.
    [[nodiscard]] bool is_recursive(NodeId node) const
    {
        return node < recursive_.size() && recursive_[node];
    }

    [[nodiscard]] const std::string& text(TextId id) const { return texts_[id]; }
    [[nodiscard]] std::span<const Frame> frames() const { return frames_.keys(); }
    [[nodiscard]] std::span<const Node> nodes() const { return nodes_; }
    [[nodiscard]] const Frame& frame_of(NodeId node) const { return frames()[nodes()[node].frame]; }

    /// The function, and a mark if the frame is guessed.
    [[nodiscard]] std::string name_of(const Frame& frame) const
    {
        return text(frame.function) + (frame.kind == FrameKind::guessed ? " [guessed]" : "");
    }

    /// The frames of the stack that ends at a node, outermost first.
    [[nodiscard]] std::vector<FrameId> stack(NodeId node) const;
    /// Their functions, innermost first.
    [[nodiscard]] std::vector<std::string> names(NodeId node) const;

    /// Turns the weights of the stacks that end at each node into those that pass through it.
    [[nodiscard]] std::vector<std::uint64_t> totals(std::vector<std::uint64_t> weights) const;

private:
    [[nodiscard]] bool ends_alike(NodeId one, NodeId other, std::size_t length) const;

    std::deque<std::string> texts_; ///< never moves what text_ids_ points into
    std::unordered_map<std::string_view, TextId> text_ids_;
    Interner<Frame> frames_;
    LargeVector<Node> nodes_;
    // Most nodes come right after their parent, where add_node() looks first. These do not.
    Interner<Node> branches_;
    std::vector<NodeId> branch_nodes_; ///< by branch
    std::vector<bool> recursive_;      ///< by node; may be shorter
};

} // namespace cctrace
