// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace cctrace {

/// Makes untrusted text one line of valid UTF-8 that does nothing to a terminal.
///
/// Each byte of a control character, a line separator, a change of writing direction or a
/// malformed sequence becomes "\xNN", and so do the ASCII characters in `also`. Backslashes stay,
/// so escaping twice does no harm. HTML and JSON still need their own quoting.
std::string escape(std::string_view text, std::string_view also = {});

/// "1,234,567"
std::string format_count(std::uint64_t count);

/// "1 sample", "1,024 samples"
std::string format_count(std::uint64_t count, std::string_view noun);

/// "512 B", "1.5 MiB"
std::string format_size(std::uint64_t bytes);

/// "830 ns", "12.3 ms", "5.00 s"
std::string format_duration(std::uint64_t nanoseconds);

/// "99.2%". Only all gives "100.0%" and only none "0.0%": rounding never hides a remainder.
std::string format_share(std::uint64_t part, std::uint64_t whole);

} // namespace cctrace
