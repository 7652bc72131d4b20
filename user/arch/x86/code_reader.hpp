// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "arch/x86/frame_state.hpp"
#include "table/code_window.hpp"

#include <unordered_set>

namespace cctrace::x86 {

/// Finds rules for code that has no unwind data, by following its instructions from the start of a
/// function. It fills gaps only, and only for functions on whose frames all paths agree.
class CodeReader {
public:
    explicit CodeReader(CodeWindow& code) : code_(code) {}

    /// Code that is known to be entered with a return address and `pushed` more bytes on the stack.
    struct Entry {
        std::uint64_t address;
        const char* note;
        std::int32_t pushed = 0;
        /// It loads rsp with another stack, on which the same frame lies.
        bool swaps_stacks = false;
    };

    /// Reads a function, and those that it calls. Their rules are certain.
    void read_function(const Entry& entry);

    /// Reads a gap in which nothing says where functions start. Its rules are guesses.
    void guess_functions(Range gap);

private:
    class Trace;

    /// A trace without contradictions, if there is one.
    std::optional<Trace> follow(std::uint64_t start, const FrameState& state,
                                bool swaps_stacks = false);
    void rule_out_starts(const Trace& failed);
    bool has_returning_case(const Trace& trace);
    bool guess_at(std::uint64_t start, const FrameState& state);

    CodeWindow& code_;
    /// The calls that turned out never to return.
    std::unordered_set<std::uint64_t> last_calls_;
    /// The functions that never return.
    std::unordered_set<std::uint64_t> dead_ends_;
    /// Where no function can start.
    std::unordered_set<std::uint64_t> no_starts_;
    /// At the latest computed jump inside a frame: the cases of a switch start so.
    std::optional<FrameState> at_switch_;
    /// The instructions that may still be looked at.
    std::int64_t budget_ = 400'000;
};

} // namespace cctrace::x86
