// SPDX-License-Identifier: GPL-2.0-only
#include "base/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>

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
    static constexpr std::array<char32_t, 5> least_code = {0, 0, 0x80, 0x800, 0x10000};

    const auto lead = static_cast<unsigned char>(text.front());
    const auto length = static_cast<std::size_t>(std::countl_one(lead));
    if (length == 0)
        return is_harmless(lead) ? 1 : 0;
    if (length == 1 || length > 4 || length > text.size())
        return 0;
    char32_t code = lead & (0x7fU >> length);
    for (const char next : text.substr(1, length - 1)) {
        if ((next & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (next & 0x3f);
    }
    return code >= least_code[length] && is_harmless(code) ? length : 0;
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
    std::string digits = std::to_string(count);
    for (std::size_t end = digits.size(); end > 3; end -= 3)
        digits.insert(end - 3, 1, ',');
    return digits;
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

} // namespace cctrace
