// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "transcribe/frame_interner.hpp"

namespace cctrace {

/// One ring's slots for callers, which the module sends once and then refers to.
class KnownCallers {
public:
    /// The stack of a record that has KEEP_CALLERS or SAME_CALLERS among its flags, and a frame.
    /// Nothing if it refers to a slot that is empty.
    std::optional<StackId> stack(unsigned flags, RawFrames frames, FrameInterner& interner)
    {
        Slot& slot = slots_[flags >> CCTRACE_RECORD_SLOT_SHIFT];
        if ((flags & CCTRACE_RECORD_F_KEEP_CALLERS) != 0)
            slot.frames.assign(frames.begin(), frames.end());
        else if (slot.frames.empty())
            return std::nullopt;
        else if (slot.frames.front() == frames.front() && slot.generation == interner.generation())
            return slot.stack;

        slot.frames.front() = frames.front();
        slot.generation = interner.generation();
        return slot.stack = interner.stack(slot.frames);
    }

private:
    /// The latest chain that had these callers.
    struct Slot {
        std::vector<__u64> frames;
        StackId stack = empty_stack;
        std::uint32_t generation = 0;
    };

    std::array<Slot, 1 << (16 - CCTRACE_RECORD_SLOT_SHIFT)> slots_;
};

} // namespace cctrace
