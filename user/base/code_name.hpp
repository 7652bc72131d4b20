// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace cctrace {

/// A function and a line in it. Empty or zero where unknown.
struct SourceFrame {
    std::string function; ///< as the file spells it; readers demangle
    std::string file;
    std::uint32_t line = 0;
};

/// One of several functions that the linker has folded into one.
struct Callee {
    std::string symbol;
    std::uint64_t start = 0;
};

/// What one code address is called. All of it is untrusted text.
struct CodeName {
    std::string symbol; ///< as the file spells it; empty if no symbol covers the address
    /// Where the function begins, counted as the address is. Without a symbol it comes from the
    /// unwind data, and is the address itself if nothing gives the function's bounds.
    std::uint64_t start = 0;
    /// Inlined functions, innermost first, then the function that holds them. May be empty.
    std::vector<SourceFrame> source;
    /// For a return address: whom the source called here, if that code has other names too.
    std::optional<Callee> callee{};

    void shift(std::uint64_t distance)
    {
        start += distance;
        if (callee)
            callee->start += distance;
    }
};

/// What an address is called from some time on, because other generated code has come there.
struct LaterName {
    std::uint64_t since = 0; ///< in nanoseconds of CLOCK_MONOTONIC
    CodeName name;
};

} // namespace cctrace
