// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "profile/call_tree.hpp"
#include "recording/recording.hpp"

#include <map>
#include <vector>

namespace cctrace {

/// How much a profile's stacks tell apart.
struct Detail {
    bool inlined = true;       ///< inlined functions are frames
    bool kernel = true;        ///< else kernel time goes to the user frame that entered the kernel
    bool user = true;          ///< else chains start in the kernel
    bool interpreter = true;   ///< else its own frames are left out where Python frames follow
    bool files = true;         ///< else a name is one function, in whichever binary, inlined or not
    bool lines = false;        ///< each source line is a frame of its own
    bool python_lines = false; ///< likewise, in Python alone
    bool states = false;       ///< a wait ends in a frame for its state: "[sleeping]"
    bool addresses = false;    ///< each location has frames of its own
    bool short_waits = false;  ///< see ChainMapper::map_wait()
    bool wakers = false;       ///< fill Profile::wakeups
    bool folded = false;       ///< see CallTree::add_folded_node()
};

/// Finds the nodes of a CallTree for a recording's chains, and adds those that are missing.
/// It borrows both.
class ChainMapper {
public:
    ChainMapper(const Recording& recording, CallTree& tree, const Detail& detail);

    /// An incomplete half hangs under "[incomplete: REASON]". Never root_node.
    NodeId map(const Chain& chain);

    /// The node of a wait, with a frame for its state if Detail::states asks for one.
    ///
    /// With Detail::short_waits, the program's call into the C library stands for all that is
    /// below it, and the state names the kernel's reason: "[sleeping in pipe_read]".
    NodeId map_wait(const Chain& chain, WaitState state);
    /// The chain, as far as the program's call with Detail::short_waits.
    NodeId map_call(const Chain& chain);

    /// A frame that is not code.
    FrameId note(std::string_view name, FrameKind kind = FrameKind::note);

private:
    struct Graft {
        NodeId base;
        StackId stack;

        bool operator==(const Graft&) const = default;
    };

    NodeId hang(NodeId base, const HalfChain& half);
    /// `known` has, by stack, the nodes found so far under `base`; or it is empty.
    /// With `below_python`, the stack's frames are the callers of a Python frame, or that one.
    NodeId expand(NodeId base, StackId stack, std::span<NodeId> known, bool below_python = false);
    [[nodiscard]] StackId above_scheduler(StackId kernel) const;
    void find_interpreters();
    [[nodiscard]] FileId file_of(StackId stack) const;
    [[nodiscard]] bool is_python(StackId stack) const;
    const std::vector<FrameId>& frames_at(LocationId id);

    const Recording& recording_;
    CallTree& tree_;
    Detail detail_;
    std::vector<std::vector<FrameId>> frames_;                ///< by location, outermost first
    std::array<FrameId, 256> gaps_{};                         ///< by ending
    std::map<std::pair<WaitState, FrameId>, FrameId> states_; ///< by state and reason
    LargeVector<NodeId> rooted_;              ///< by stack: the common case needs no hashing
    LargeVector<NodeId> rooted_below_python_; ///< likewise
    std::vector<bool> hidden_;                ///< by file; empty if none is
    Interner<Graft> grafts_;                  ///< whole stacks that hang anywhere else
    std::vector<NodeId> grafted_;             ///< by graft
    std::vector<StackId> pending_;
};

} // namespace cctrace
