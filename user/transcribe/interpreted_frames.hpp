// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "runtimes/interpreted_code.hpp"

#include <map>

namespace cctrace {

/// What the module has said of INTERPRETED frames.
class InterpretedFrames {
public:
    struct Place {
        const InterpretedCode* code = nullptr; ///< null for a frame that is not known
        std::uint64_t first_frame = 0;
        std::uint64_t unit = 0;
    };

    /// Each ring has its own copy of the record, and so does each process.
    void define(std::uint64_t first_frame, InterpretedCode code)
    {
        code_.try_emplace(first_frame, std::move(code));
    }

    [[nodiscard]] Place find(std::uint64_t frame) const
    {
        const auto next = code_.upper_bound(frame);
        if (next == code_.begin())
            return {};
        const auto& [first, code] = *std::prev(next);
        return frame - first < code.units ? Place{&code, first, frame - first} : Place{};
    }

private:
    std::map<std::uint64_t, InterpretedCode> code_;
};

} // namespace cctrace
