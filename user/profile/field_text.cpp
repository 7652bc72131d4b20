// SPDX-License-Identifier: GPL-2.0-only
#include "profile/field_text.hpp"

#include "base/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace cctrace {
namespace {

using Record = std::span<const std::byte>;

bool may_hold_errno(const Field& field)
{
    constexpr std::array<std::string_view, 9> names{"ret", "retval", "res",   "result", "rc",
                                                    "err", "error",  "errno", "status"};
    return field.is_signed && std::ranges::count(names, field.name) != 0;
}

} // namespace

FieldText::FieldText(const Event& event, Field field, const KernelAddresses& addresses)
    : field_(std::move(field)), addresses_(addresses)
{
    const std::size_t printing = event.format.find("print fmt:");
    if (const auto call = naming_call(event.format, field_.name); !call.empty())
        namer_.emplace(Event{
            event.name, event.kind,
            fmt::format("{}print fmt: \"%s\", {}\n", event.format.substr(0, printing), call)});
}

std::string FieldText::of(Record record)
{
    if (field_.is_number())
        return of_number(record);
    if (field_.kind == Field::Kind::other)
        return fmt::format("[{:02x}]", fmt::join(field_.bytes_in(record), " "));
    const std::string_view text = field_.text_in(record);
    return text.empty() ? "\"\"" : escape(text);
}

std::string FieldText::of_number(Record record)
{
    constexpr std::int64_t last_errno = 4095;
    constexpr std::uint64_t kernel_space = 0xff00'0000'0000'0000;

    const std::int64_t value =
        NumberField{field_.offset, field_.size, field_.is_signed}.read(record);
    const auto bits = static_cast<std::uint64_t>(value);
    if (namer_) {
        const auto [known, is_new] = names_.try_emplace(value);
        if (is_new)
            known->second = namer_->text(record);
        if (!known->second.empty())
            return known->second;
    }
    if (may_hold_errno(field_) && value < 0 && value >= -last_errno) {
        if (const char* symbol = ::strerrorname_np(static_cast<int>(-value)))
            return symbol;
    }
    if (const auto* function = addresses_.find(bits))
        return escape(function->name) +
               (bits == function->start ? "" : fmt::format("+{:#x}", bits - function->start));
    if (field_.kind == Field::Kind::pointer || (bits >= kernel_space && !field_.is_signed))
        return fmt::format("{:#x}", bits);
    return field_.is_signed ? std::to_string(value) : std::to_string(bits);
}

} // namespace cctrace
