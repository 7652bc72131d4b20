// SPDX-License-Identifier: GPL-2.0-only
#include "fields/made_record.hpp"

#include <fmt/core.h>

#include <array>
#include <cstring>
#include <utility>

namespace cctrace {
namespace {

using Kind = Field::Kind;

constexpr std::size_t longest_text = 1024;

std::string type_of(const Field& field)
{
    if (field.kind == Kind::number)
        return fmt::format("{}{}", field.is_signed ? 's' : 'u', 8 * field.size);
    return field.kind == Kind::pointer ? "void *" : "__data_loc char[]";
}

std::string conversion_of(const Field& field)
{
    constexpr std::array<const char*, 9> lengths{"", "hh", "h", "", "", "", "", "", "ll"};
    if (field.kind == Kind::pointer)
        return "0x%llx";
    return fmt::format("%{}{}", lengths.at(field.size), field.is_signed ? 'd' : 'u');
}

} // namespace

std::size_t MadeRecord::add(Field like, std::string_view prefix, std::string_view its_format)
{
    std::string naming(like.is_number() ? naming_call(its_format, like.name) : "");
    for (; find_field(fields_, like.name) != nullptr; naming.clear())
        like.name.insert(0, prefix);
    if (!like.is_number()) {
        like = {.name = like.name, .kind = Kind::data_loc, .size = 4};
        naming = fmt::format("__get_str({})", like.name);
    }
    like.offset = std::exchange(size_, size_ + sizeof(std::uint64_t));

    conversions_ += fmt::format("{}{}={}", fields_.empty() ? "" : " ", like.name,
                                naming.empty() ? conversion_of(like) : "%s");
    arguments_ += ", " + (naming.empty() ? "REC->" + like.name : naming);
    fields_.push_back(std::move(like));
    return fields_.size() - 1;
}

std::size_t MadeRecord::add_number(std::string name, std::uint16_t size)
{
    return add({.name = std::move(name), .kind = Kind::number, .size = size});
}

std::size_t MadeRecord::add_text(std::string name)
{
    return add({.name = std::move(name), .kind = Kind::chars});
}

std::string MadeRecord::format() const
{
    std::string text = "name: made\nID: 1\nformat:\n"
                       "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n";
    for (const Field& field : fields_)
        text += fmt::format("\tfield:{} {};\toffset:{};\tsize:{};\tsigned:{:d};\n", type_of(field),
                            field.name, field.offset, field.size, field.is_signed);
    return text + fmt::format("\nprint fmt: \"{}\"{}\n", conversions_, arguments_);
}

void MadeRecord::clear()
{
    bytes_.assign(size_, {});
}

void MadeRecord::set(std::size_t field, std::uint64_t number)
{
    std::memcpy(&bytes_[fields_[field].offset], &number, fields_[field].size);
}

void MadeRecord::set(std::size_t field, std::string_view text)
{
    if (bytes_.size() + longest_text >= UINT16_MAX)
        return;
    const auto chars = std::as_bytes(std::span(text.substr(0, longest_text)));
    set(field, (chars.size() + 1) << 16 | bytes_.size());
    bytes_.insert(bytes_.end(), chars.begin(), chars.end());
    bytes_.emplace_back();
}

void MadeRecord::copy(std::size_t field, const Field& from, std::span<const std::byte> its_record)
{
    if (from.is_number() && fields_[field].is_number())
        set(field, from.bits_in(its_record));
    else if (!from.is_number() && !fields_[field].is_number())
        set(field, from.text_in(its_record));
}

} // namespace cctrace
