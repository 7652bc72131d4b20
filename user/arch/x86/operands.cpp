// SPDX-License-Identifier: GPL-2.0-only
#include "arch/x86/operands.hpp"

#include "base/text.hpp"

#include <fmt/core.h>

#include <array>

namespace cctrace::x86 {
namespace {

/// The kernel knows whole registers only: "%eax" and "%al" are "%ax", and "%r8d" is "%r8".
std::optional<std::string> fetch_register(std::string_view name)
{
    for (const std::string whole : {"ax", "bx", "cx", "dx", "si", "di", "bp", "sp"}) {
        const std::string low = (whole[1] == 'x' ? whole.substr(0, 1) : whole) + 'l';
        if (name == "%r" + whole || name == "%e" + whole || name == '%' + whole ||
            name == '%' + low)
            return '%' + whole;
    }
    const auto number = parse_number<unsigned>(trim(name, "%rdwb"));
    if (!name.starts_with("%r") || !number || *number < 8 || *number > 15)
        return std::nullopt;
    return fmt::format("%r{}", *number);
}

/// "8+counters" or "counters+8"
std::optional<std::string> fetch_variable(std::string_view sum, const LocateSymbol& locate)
{
    std::uint64_t place = 0;
    unsigned symbols = 0;
    for (const std::string& part : split(sum, "+")) {
        const auto number = parse_c_number(part);
        const auto value = number ? number : locate(part);
        if (!value)
            return std::nullopt;
        place += *value;
        symbols += number ? 0 : 1;
    }
    return symbols == 1 ? std::optional(fmt::format("@+{:#x}", place)) : std::nullopt;
}

} // namespace

std::string fetch_argument(unsigned number)
{
    constexpr std::array in_registers{"%di", "%si", "%dx", "%cx", "%r8", "%r9"};
    return number <= in_registers.size() ? in_registers.at(number - 1)
                                         : fmt::format("$stack{}", number - in_registers.size());
}

std::optional<std::string> fetch_operand(std::string_view operand, const LocateSymbol& locate)
{
    if (operand.starts_with('%'))
        return fetch_register(operand);
    if (operand.starts_with('$')) {
        const auto constant = parse_number<std::int64_t>(operand.substr(1));
        return constant ? std::optional(fmt::format("\\{}", *constant)) : std::nullopt;
    }

    const std::size_t open = operand.find('(');
    const std::string_view displacement = operand.substr(0, open);
    if (open == operand.npos || operand.ends_with("(%rip)"))
        return fetch_variable(displacement, locate);
    const auto base = fetch_register(trim(operand.substr(open), "()"));
    const auto offset = displacement.empty() ? 0 : parse_number<std::int64_t>(displacement);
    return base && offset ? std::optional(fmt::format("{:+}({})", *offset, *base)) : std::nullopt;
}

} // namespace cctrace::x86
