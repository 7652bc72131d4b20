// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "arch/arm64/instruction.hpp"

namespace cctrace::arm64 {

/// What a function has made of its frame so far. Depths are in bytes below the caller's sp.
class FrameState {
public:
    /// The state at the first instruction of a function.
    FrameState() = default;

    /// Returns false if the way back to the caller is lost, or the frame makes no sense.
    [[nodiscard]] bool apply(const Instruction& instruction);

    [[nodiscard]] bool is_as_at_entry() const { return sp_depth_ == 0 && link_.is_intact; }
    /// Whether code with this rule can come next.
    [[nodiscard]] bool fits(const Rule& rule) const;
    [[nodiscard]] Rule to_rule(const char* note) const;

private:
    using Depth = std::optional<std::int32_t>;

    /// One of the caller's registers.
    struct Kept {
        bool is_intact = true;
        Depth slot;
    };

    [[nodiscard]] Depth depth_of(std::uint8_t base, std::int32_t offset) const;
    static void follow(const Instruction& instruction, Depth accessed, std::uint8_t reg,
                       Kept& kept);

    Depth sp_depth_ = 0;
    /// Another register that points into the frame: x29, or else the first to do so.
    std::uint8_t anchor_ = fp;
    Depth anchor_depth_;
    Kept link_;
    Kept fp_;
};

} // namespace cctrace::arm64
