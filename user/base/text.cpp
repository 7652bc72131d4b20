// SPDX-License-Identifier: GPL-2.0-only
#include "base/text.hpp"

#include <boost/algorithm/string/split.hpp>
#include <boost/locale/utf.hpp>
#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <array>

namespace cctrace {
namespace {

bool is_harmless(char32_t code)
{
    const auto within = [code](char32_t first, char32_t last) {
        return code >= first && code <= last;
    };
    const bool control = code < 0x20 || within(0x7f, 0x9f);
    const bool layout =
        code == 0x61c || within(0x200e, 0x200f) || within(0x2028, 0x202e) || within(0x2066, 0x2069);
    // XML allows none of these, and so neither does SVG.
    const bool no_character = within(0xd800, 0xdfff) || within(0xfffe, 0xffff) || code > 0x10ffff;
    return !control && !layout && !no_character;
}

/// The length of the harmless character that `text` begins with, or 0.
std::size_t harmless_length(std::string_view text)
{
    auto next = text.begin();
    const char32_t code = boost::locale::utf::utf_traits<char>::decode(next, text.end());
    return is_harmless(code) ? next - text.begin() : 0;
}

} // namespace

std::string escape(std::string_view text, std::string_view also)
{
    std::string result;
    std::size_t kept = 0;
    while (kept < text.size()) {
        const std::size_t length = harmless_length(text.substr(kept));
        if (length != 0 && also.find(text[kept]) == std::string_view::npos) {
            kept += length;
            continue;
        }
        result += text.substr(0, kept);
        result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[kept]));
        text.remove_prefix(kept + 1);
        kept = 0;
    }
    result += text;
    return result;
}

std::string format_count(std::uint64_t count)
{
    return fmt::format("{}", fmt::group_digits(count));
}

std::string format_count(std::uint64_t count, std::string_view noun)
{
    return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : "s");
}

std::string format_size(std::uint64_t bytes)
{
    static constexpr std::array units = {"KiB", "MiB", "GiB", "TiB"};

    if (bytes < 1024)
        return fmt::format("{} B", bytes);
    double value = static_cast<double>(bytes) / 1024;
    std::size_t unit = 0;
    for (; value >= 1024 && unit + 1 < units.size(); ++unit)
        value /= 1024;
    return fmt::format("{:.1f} {}", value, units[unit]);
}

std::string format_duration(std::uint64_t nanoseconds)
{
    const auto value = static_cast<double>(nanoseconds);
    if (nanoseconds < 1'000)
        return fmt::format("{} ns", nanoseconds);
    if (nanoseconds < 999'950)
        return fmt::format("{:.1f} us", value / 1e3);
    if (nanoseconds < 999'950'000)
        return fmt::format("{:.1f} ms", value / 1e6);
    return fmt::format("{:.2f} s", value / 1e9);
}

std::string format_share(std::uint64_t part, std::uint64_t whole)
{
    if (part == 0 || whole == 0)
        return "0.0%";
    const double percent = 100 * static_cast<double>(part) / static_cast<double>(whole);
    if (percent < 0.05)
        return "<0.1%";
    return fmt::format("{:.1f}%", part < whole ? std::min(percent, 99.9) : percent);
}

std::vector<std::string> split(std::string_view text, std::string_view separators)
{
    std::vector<std::string> parts;
    return boost::split(parts, text, [&](char c) { return separators.find(c) != text.npos; });
}

std::vector<std::string> lines_of(std::string_view text)
{
    if (text.ends_with('\n'))
        text.remove_suffix(1);
    return text.empty() ? std::vector<std::string>() : split(text, "\n");
}

std::string json_string(std::string_view text, std::string_view also)
{
    std::string json = "\"";
    for (const char letter : text) {
        if (letter == '\n' || also.find(letter) != also.npos)
            json += fmt::format("\\u{:04x}", static_cast<int>(letter));
        else
            json.append(letter == '"' || letter == '\\' ? "\\" : "") += letter;
    }
    return json + '"';
}

bool matches_glob(const std::string& pattern, const std::string& text)
{
    return pattern == text || fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

} // namespace cctrace
