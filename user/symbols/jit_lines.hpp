// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace cctrace {

/// A line holds from an offset in its function to the next line's. Without a file it is unknown.
struct JitLine {
    std::uint64_t offset = 0;
    std::uint32_t number = 0;
    std::string_view file;
};

/// The function that a jitdump file's record of lines is about.
struct JitFunction {
    std::uint64_t address = 0;
    std::uint64_t size = 0;
    std::string_view name;
    bool is_v8 = false;
};

/// The lines in the body of such a record, in the order of their offsets; none if it is about other
/// code, or is cut short. They borrow from both arguments.
std::vector<JitLine> read_jit_lines(std::string_view body, const JitFunction& function);

} // namespace cctrace
