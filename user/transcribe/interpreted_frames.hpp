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

    /// Each ring has its own copy of the record.
    void define(std::uint64_t first_frame, InterpretedCode code)
    {
        code_.try_emplace(first_frame, Sent{std::move(code)}).first->second.is_stale = false;
    }

    /// Drops the code that has not been defined since the last call.
    void forget_stale()
    {
        std::erase_if(code_, [](const auto& entry) { return entry.second.is_stale; });
        for (auto& entry : code_)
            entry.second.is_stale = true;
    }

    [[nodiscard]] Place find(std::uint64_t frame) const
    {
        const auto next = code_.upper_bound(frame);
        if (next == code_.begin())
            return {};
        const auto& [first, known] = *std::prev(next);
        return frame - first < known.code.units ? Place{&known.code, first, frame - first}
                                                : Place{};
    }

private:
    struct Sent {
        InterpretedCode code;
        bool is_stale = false;
    };

    std::map<std::uint64_t, Sent> code_;
};

} // namespace cctrace
