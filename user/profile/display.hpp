// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "recording/recording.hpp"

#include <string>
#include <vector>

// What people see of a location. Names are demangled, and all text is escaped already.
// Demangling is slow: keep the results.

namespace cctrace {

enum class Parameters : bool { hidden, shown };

/// The symbol, or without one the file and where the function begins: "libz.so.1+0x3a40".
std::string function_name(const Recording& recording, LocationId location,
                          Parameters parameters = Parameters::shown);

/// Whether function_name() gives a name of the function's own.
bool is_named(const Recording& recording, LocationId location);

struct DisplayFrame {
    std::string function;
    std::string source_file; ///< empty if unknown
    std::uint32_t line = 0;
    bool inlined = false;
};

/// The functions inlined at a location, innermost first, and last the one of function_name().
std::vector<DisplayFrame> display_frames(const Recording& recording, LocationId location,
                                         Parameters parameters = Parameters::shown);

/// The last part of a file's path: "libc.so.6", "[kernel.kallsyms]".
std::string short_name(const File& file);

/// The frame that stands for the missing callers: "[incomplete: depth limit]".
std::string incomplete_name(Ending ending);

constexpr std::string_view name_of(WaitState state)
{
    if (state == WaitState::sleeping)
        return "sleeping";
    return state == WaitState::runnable ? "runnable" : "uninterruptible";
}

} // namespace cctrace
