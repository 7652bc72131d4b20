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

/// The call in a print format that names the values of a field, or nothing.
std::string_view naming_call(std::string_view format, const std::string& field)
{
    for (const char* function : {"__print_symbolic(", "__print_flags("}) {
        const std::size_t start = format.find(fmt::format("{}REC->{},", function, field));
        int depth = 0;
        for (std::size_t end = start; end < format.size(); ++end) {
            depth += format[end] == '(' ? 1 : 0;
            if (format[end] == ')' && --depth == 0)
                return format.substr(start, end + 1 - start);
        }
    }
    return {};
}

bool may_hold_errno(const Field& field)
{
    constexpr std::array<std::string_view, 9> names{"ret", "retval", "res",   "result", "rc",
                                                    "err", "error",  "errno", "status"};
    return field.is_signed && std::ranges::count(names, field.name) != 0;
}

Record part_of(Record record, std::size_t offset, std::size_t size)
{
    record = record.subspan(std::min(offset, record.size()));
    return record.first(std::min(size, record.size()));
}

std::string text_in(Record bytes)
{
    const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    return text.empty() || text.front() == 0 ? "\"\"" : escape(text.substr(0, text.find('\0')));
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
    const Record bytes = part_of(record, field_.offset, field_.size);
    switch (field_.kind) {
    case Field::Kind::chars:
        return text_in(bytes);
    case Field::Kind::data_loc:
    case Field::Kind::rel_loc: {
        const auto place = static_cast<std::uint32_t>(NumberField{0, field_.size}.read(bytes));
        const std::size_t base =
            field_.kind == Field::Kind::rel_loc ? field_.offset + field_.size : 0;
        return text_in(part_of(record, base + (place & 0xffff), place >> 16));
    }
    case Field::Kind::other:
        return fmt::format("[{:02x}]", fmt::join(bytes, " "));
    default:
        return of_number(record);
    }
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
