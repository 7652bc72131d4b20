// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cctrace {

/// Makes untrusted text one line of valid UTF-8 that does nothing to a terminal.
///
/// Each byte of a control character, a line separator, a change of writing direction or a
/// malformed sequence becomes "\xNN", and so do the ASCII characters in `also`. Backslashes stay,
/// so escaping twice does no harm. HTML and JSON still need their own quoting.
std::string escape(std::string_view text, std::string_view also = {});

/// Escaped lines as a JSON string, with "\uNNNN" for the characters in `also`.
std::string json_string(std::string_view text, std::string_view also = {});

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

/// The parts between any of the `separators`. Some may be empty.
std::vector<std::string> split(std::string_view text, std::string_view separators);

/// The lines of a text, without their ends.
std::vector<std::string> lines_of(std::string_view text);

/// Whether the text is the pattern, or matches it as a shell glob.
bool matches_glob(const std::string& pattern, const std::string& text);

inline std::string_view trim(std::string_view text, std::string_view blanks = " \t\r")
{
    text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
    return text.substr(0, text.find_last_not_of(blanks) + 1);
}

/// Of ASCII letters.
inline std::string lower_case(std::string text)
{
    for (char& letter : text)
        letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
    return text;
}

/// What follows the last slash.
inline std::string_view base_name(std::string_view path)
{
    return path.substr(path.rfind('/') + 1);
}

/// The number that is all of `text`. The other arguments are those of std::from_chars().
template <typename Number>
std::optional<Number> parse_number(std::string_view text, auto... format)
{
    Number number{};
    const auto [rest, error] = std::from_chars(text.begin(), text.end(), number, format...);
    return error == std::errc() && rest == text.end() ? std::optional(number) : std::nullopt;
}

/// In decimal, or after "0x" in hexadecimal.
inline std::optional<std::uint64_t> parse_c_number(std::string_view text)
{
    return text.starts_with("0x") || text.starts_with("0X")
               ? parse_number<std::uint64_t>(text.substr(2), 16)
               : parse_number<std::uint64_t>(text);
}

inline std::string_view environment(const char* name, const char* if_unset = "")
{
    const char* value = std::getenv(name);
    return value != nullptr ? value : if_unset;
}

} // namespace cctrace
