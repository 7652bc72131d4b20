// SPDX-License-Identifier: GPL-2.0-only
#include "fields/field_list.hpp"

#include "base/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

namespace cctrace {
namespace {

using Kind = Field::Kind;
using Record = std::span<const std::byte>;

Record part_of(Record record, std::size_t offset, std::size_t size)
{
    record = record.subspan(std::min(offset, record.size()));
    return record.first(std::min(size, record.size()));
}

/// From "KEY:NUMBER;".
std::optional<std::uint16_t> number_after(std::string_view line, std::string_view key)
{
    const std::size_t at = line.find(key);
    if (at == line.npos)
        return std::nullopt;
    line.remove_prefix(at + key.size());
    return parse_number<std::uint16_t>(line.substr(0, line.find(';')));
}

Kind kind_of(std::string_view type, bool is_array, std::uint16_t size)
{
    const bool is_pointer = type.find('*') != type.npos;
    const bool is_text = type.find("char") != type.npos && !is_pointer;
    if (type.starts_with("__data_loc"))
        return is_text && size == 4 ? Kind::data_loc : Kind::other;
    if (type.starts_with("__rel_loc"))
        return is_text && size == 4 ? Kind::rel_loc : Kind::other;
    if (is_array)
        return is_text && size != 0 ? Kind::chars : Kind::other;
    if (size > 8 || !std::has_single_bit(size))
        return Kind::other;
    return is_pointer ? Kind::pointer : Kind::number;
}

/// A system call's event keeps each argument's whole register, and calls it unsigned.
void narrow_argument(Field& field, std::string_view type)
{
    if (type.starts_with("const "))
        type.remove_prefix(6);
    const bool is_int = type == "int" || type == "pid_t" || type == "clockid_t";
    if (field.size == 8 && (is_int || type == "unsigned int"))
        field.size = 4;
    field.is_signed |= is_int || type == "long" || type == "off_t" || type == "loff_t";
}

} // namespace

Record Field::bytes_in(Record record) const
{
    return part_of(record, offset, size);
}

std::uint64_t Field::bits_in(Record record) const
{
    std::uint64_t bits = 0;
    std::ranges::copy(part_of(bytes_in(record), 0, sizeof bits),
                      reinterpret_cast<std::byte*>(&bits));
    return bits;
}

std::string_view Field::text_in(Record record) const
{
    const std::uint64_t place = bits_in(record);
    const std::size_t base = kind == Kind::rel_loc ? offset + size : 0;
    const Record bytes = kind == Kind::chars
                             ? bytes_in(record)
                             : part_of(record, base + (place & 0xffff), place >> 16);
    const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    return text.substr(0, text.find('\0'));
}

std::vector<Field> fields_of(std::string_view format)
{
    constexpr std::string_view start = "\tfield:";

    std::vector<Field> fields;
    // Each has a line such as "\tfield:char comm[16];\toffset:8;\tsize:16;\tsigned:0;".
    for (const std::string_view line : lines_of(format)) {
        const auto offset = number_after(line, "\toffset:");
        const auto size = number_after(line, "\tsize:");
        if (!line.starts_with(start) || !offset || !size)
            continue;
        std::string_view declaration = line.substr(start.size());
        declaration = declaration.substr(0, declaration.find(';'));
        const bool is_array = declaration.ends_with(']');
        if (is_array)
            declaration = declaration.substr(0, declaration.find('['));
        const std::size_t name = declaration.find_last_of(" *") + 1;
        const std::string_view type = trim(declaration.substr(0, name));

        fields.push_back({std::string(declaration.substr(name)), kind_of(type, is_array, *size),
                          *offset, *size, number_after(line, "\tsigned:") == 1});
        if (fields.back().kind == Kind::number)
            narrow_argument(fields.back(), type);
    }
    return fields;
}

std::vector<std::string> names_of(const std::vector<Field>& fields)
{
    std::vector<std::string> names;
    for (const Field& field : fields) {
        if (!field.is_common())
            names.push_back(field.name);
    }
    return names;
}

const Field* find_field(const std::vector<Field>& fields, std::string_view name)
{
    const auto found = std::ranges::find(fields, name, &Field::name);
    return found == fields.end() ? nullptr : &*found;
}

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

} // namespace cctrace
