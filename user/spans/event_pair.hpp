// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace cctrace {

/// "BEGIN..END", "BEGIN..END@FIELD" or "BEGIN..END@FIELD=FIELD".
struct EventPair {
    std::string begin;
    std::string end;
    // Both are empty if the events are paired by their thread.
    std::string begin_field{};
    std::string end_field{};

    /// Nothing if the text has no "..". Throws Error if a part is missing.
    static std::optional<EventPair> parse(std::string_view text);
};

} // namespace cctrace
