// SPDX-License-Identifier: GPL-2.0-only
#include "arch/arm64/operands.hpp"

#include "arch/arm64/registers.hpp"
#include "base/text.hpp"

#include <fmt/core.h>

namespace cctrace::arm64 {
namespace {

/// The kernel knows whole registers only: "w3" is "%x3".
std::optional<std::string> fetch_register(std::string_view name)
{
    if (name == "sp")
        return "%sp";
    if (!name.starts_with('x') && !name.starts_with('w'))
        return std::nullopt;
    const auto number = parse_number<unsigned>(name.substr(1));
    return number && *number <= lr ? std::optional(fmt::format("%x{}", *number)) : std::nullopt;
}

} // namespace

std::string fetch_argument(unsigned number)
{
    constexpr unsigned in_registers = 8;
    return number <= in_registers ? fmt::format("%x{}", number - 1)
                                  : fmt::format("$stack{}", number - in_registers - 1);
}

/// "x1", "-5", "[sp]" or "[x0, 12]"
std::optional<std::string> fetch_operand(std::string_view operand, const LocateSymbol&)
{
    const auto number_in = [](std::string_view text) {
        return parse_number<std::int64_t>(trim(text, " #"));
    };
    if (!operand.starts_with('[') || !operand.ends_with(']')) {
        const auto constant = operand == "xzr" || operand == "wzr" ? 0 : number_in(operand);
        return constant ? fmt::format("\\{}", *constant) : fetch_register(operand);
    }
    operand = operand.substr(1, operand.size() - 2);
    const std::size_t comma = operand.find(',');
    const auto base = fetch_register(operand.substr(0, comma));
    const auto offset = comma == operand.npos ? 0 : number_in(operand.substr(comma + 1));
    return base && offset ? std::optional(fmt::format("{:+}({})", *offset, *base)) : std::nullopt;
}

} // namespace cctrace::arm64
