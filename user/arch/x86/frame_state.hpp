// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "arch/x86/instruction.hpp"
#include "table/rule.hpp"

#include <array>

namespace cctrace::x86 {

/// What reading a function's code has shown about its frame, just before one instruction. Offsets
/// count from the frame address.
class FrameState {
public:
    /// At a function's first instruction, with `pushed` bytes on top of the return address.
    explicit FrameState(std::int32_t pushed = 0);

    void apply(const Instruction& instruction);
    /// Keeps only what also holds in `other`.
    void meet(const FrameState& other);

    /// Where in the frame a register points, if that is known.
    [[nodiscard]] std::optional<std::int32_t> offset_in(unsigned reg) const;
    /// Whether the return address is on top of the stack.
    [[nodiscard]] bool can_return() const { return offset_in(rsp) == -8; }
    /// Nothing if the frame address or the return address is out of reach.
    [[nodiscard]] std::optional<Rule> rule(const char* note) const;

    bool operator==(const FrameState&) const = default;

private:
    /// What a register held at the function's start (rip: the return address), or one of these.
    static constexpr std::uint8_t in_frame = register_count;
    /// Offsets count from where rsp last got a value that the code does not show, as by aligning.
    static constexpr std::uint8_t in_area = register_count + 1;
    static constexpr std::uint8_t unknown = register_count + 2;
    struct Value {
        std::uint8_t source = unknown;
        std::int32_t offset = 0;
        bool operator==(const Value&) const = default;
    };

    /// A word in the area that points into the frame.
    struct Link {
        std::int32_t place;
        std::int32_t target;
        bool operator==(const Link&) const = default;
    };

    void start_area();
    [[nodiscard]] std::optional<Rule> frame_address(const char* note) const;
    [[nodiscard]] Value sum(unsigned reg, std::int32_t offset) const;
    [[nodiscard]] std::optional<Register> base_register() const;
    [[nodiscard]] cctrace_saved place_of(unsigned slot) const;
    void store(Value address, Value value);
    void load(unsigned reg, Value address);
    void pop(unsigned reg);

    std::array<Value, rip> regs_;
    /// By slot, where the caller's value is kept; zero if nowhere.
    std::array<std::int32_t, CCTRACE_NR_SLOTS> saved_{};
    std::optional<Link> link_;
};

} // namespace cctrace::x86
