// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <uapi/cctrace.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace cctrace {

/// A function that an interpreter runs. All of it is untrusted.
struct InterpretedCode {
    /// From a code record and what follows it. Nothing if they do not fit together.
    static std::optional<InterpretedCode> read(const cctrace_code_record& record,
                                               std::string_view body);

    /// The source line of one unit of its bytecode, or 0 if that has none.
    [[nodiscard]] std::uint32_t line_of(std::uint64_t unit) const;

    std::string name;
    std::string file;
    std::string line_table;
    std::uint32_t first_line = 0;
    std::uint32_t units = 0;
};

} // namespace cctrace
