// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cctrace {

/// All of a small, trusted file, such as one in /proc or /sys. Nothing, with errno set, on failure.
std::optional<std::string> read_file(const std::string& path);

/// The lines of a text, without their ends.
std::vector<std::string_view> lines_of(std::string_view text);

} // namespace cctrace
