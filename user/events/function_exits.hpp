// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <cstdint>
#include <set>
#include <string>

namespace cctrace {

/// Where the calls of a function end, as offsets in its file.
///
/// A return probe replaces the return address, which no exception gets past. So the instructions
/// that return are probed, also in the functions that this one ends by jumping to.
struct FunctionExits {
    std::set<std::uint64_t> returns;
    /// Jumps to code that cannot be followed, and throws nothing. They need a return probe.
    std::set<std::uint64_t> tail_calls;
    /// Those to code that may throw.
    std::set<std::uint64_t> unfollowed;
};

/// Throws Error.
FunctionExits find_exits(const std::string& path, std::uint64_t offset);

} // namespace cctrace
