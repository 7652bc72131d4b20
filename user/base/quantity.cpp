// SPDX-License-Identifier: GPL-2.0-only
#include "base/quantity.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

#include <charconv>
#include <cmath>
#include <initializer_list>
#include <optional>

namespace cctrace {
namespace {

struct Unit {
    std::string_view suffix;
    double factor;
};

std::optional<std::int64_t> parse(std::string_view text, std::initializer_list<Unit> units)
{
    // Over a century, or an exabyte: sums of such numbers cannot overflow.
    constexpr double most = 4e18;

    double number = 0;
    const char* const end = text.data() + text.size();
    const auto [rest, error] = std::from_chars(text.data(), end, number, std::chars_format::fixed);
    for (const Unit& unit : units) {
        const double value = number * unit.factor;
        if (error == std::errc() && unit.suffix == trim({rest, end}) && value >= 0 && value <= most)
            return std::llround(value);
    }
    return std::nullopt;
}

} // namespace

std::uint64_t parse_size(std::string_view option, std::string_view text)
{
    constexpr double k = 1024;
    const std::string lower = lower_case(std::string(trim(text)));
    std::string_view number = lower;
    if (number.ends_with('b'))
        number.remove_suffix(number.ends_with("ib") ? 2 : 1);
    const auto bytes = parse(number, {{"", 1}, {"k", k}, {"m", k * k}, {"g", k * k * k}});
    if (!bytes)
        throw Error("'{}' is not a size; give {} one such as 512K or 16M", escape(text), option);
    return *bytes;
}

std::chrono::nanoseconds parse_time(std::string_view option, std::string_view text,
                                    std::chrono::nanoseconds unit)
{
    const auto bare = static_cast<double>(unit.count());
    const auto time = parse(lower_case(std::string(trim(text))), {{"", bare},
                                                                  {"ns", 1},
                                                                  {"us", 1e3},
                                                                  {"ms", 1e6},
                                                                  {"s", 1e9},
                                                                  {"m", 6e10},
                                                                  {"min", 6e10},
                                                                  {"h", 36e11},
                                                                  {"d", 864e11}});
    if (!time)
        throw Error("'{}' is not a time; give {} one such as 100us, 20ms or 1.5s", escape(text),
                    option);
    return std::chrono::nanoseconds(*time);
}

} // namespace cctrace
