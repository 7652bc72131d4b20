// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "unwind/rule_map.hpp"

namespace cctrace::unwind {

/// A stretch of one executable segment: its bytes, and the rules found for them so far.
struct CodeWindow {
    Bytes bytes;
    RuleMap rules;

    /// The code from `address` to the end of the window; empty outside it.
    [[nodiscard]] ByteView from(std::uint64_t address) const
    {
        const auto window = rules.window();
        return window.contains(address) ? ByteView(bytes).subspan(address - window.start)
                                        : ByteView{};
    }
};

} // namespace cctrace::unwind
