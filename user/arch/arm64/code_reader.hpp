// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "arch/arm64/frame_state.hpp"

#include <map>

namespace cctrace::arm64 {

/// Finds rules for code that has no unwind data, by following its instructions from the start of a
/// function. It fills gaps only, and only along paths that end as a function must.
class CodeReader {
public:
    explicit CodeReader(CodeWindow& code) : code_(code) {}

    /// Reads a function, and those that it calls. Their rules are certain.
    void read_function(std::uint64_t address, const char* note, const FrameState& state = {});

    /// After that, the parts of the function that only its switches lead to.
    void read_cases(Range function, const char* note);

    /// Reads a gap in which nothing says where functions start. Its rules are guesses.
    void guess_functions(Range gap);

private:
    struct Place {
        std::uint64_t address;
        FrameState state;
    };
    struct Trace;

    [[nodiscard]] bool begins_function(std::uint64_t address) const;
    bool read_case(std::uint64_t address, const Rule& kind);
    bool read(const Place& start, const Rule& kind);
    std::optional<Trace> follow(const Place& start);
    bool step(const Place& place, Trace& trace, std::vector<Place>& pending);

    CodeWindow& code_;
    /// At each computed jump inside a frame, since the cases of a switch start so; and nothing at
    /// the start of each function.
    std::map<std::uint64_t, std::optional<FrameState>> switches_;
    /// The instructions that may still be looked at.
    std::int64_t budget_ = 400'000;
};

} // namespace cctrace::arm64
