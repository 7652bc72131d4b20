// SPDX-License-Identifier: GPL-2.0-only
#include "binary/go_table.hpp"

namespace cctrace {
namespace {

constexpr std::uint32_t magic_1_18 = 0xfffffff0;
constexpr std::uint32_t magic_1_20 = 0xfffffff1;

constexpr std::uint64_t name_field = 4;
constexpr std::uint64_t frame_sizes_field = 16;
constexpr std::uint64_t flags_field_1_18 = 37;
constexpr std::uint64_t flags_field_1_20 = 41;
constexpr std::uint8_t flag_outermost = 1;
constexpr std::uint8_t flag_writes_sp = 2;

constexpr std::uint64_t max_functions = 1 << 22;
constexpr std::uint64_t short_name_bytes = 32;
constexpr std::uint64_t max_frame_size_bytes = 16 << 10;

} // namespace

bool GoTable::Header::is_known() const
{
    return (magic == magic_1_18 || magic == magic_1_20) && padding == 0 && pointer_size == 8 &&
           (instruction_size == 1 || instruction_size == 4);
}

GoTable::GoTable(const ElfFile& file) : file_(file)
{
    survives([&] {
        const auto address = find_header();
        if (!address)
            return;
        auto header = file_.value_at<Header>(*address);
        header.text = file_.pointer_at(*address + offsetof(Header, text));
        header.functions = std::min(header.functions, max_functions);
        if (header.is_known() && header.text != 0) {
            address_ = *address;
            header_ = header;
        }
    });
}

std::optional<std::uint64_t> GoTable::find_header() const
{
    for (const auto* name : {".gopclntab", ".data.rel.ro.gopclntab"})
        if (const auto* section = file_.section(name))
            return section->sh_addr;

    // A C linker merges the section of a position-independent program with others.
    const auto* section = file_.section(".data.rel.ro");
    if (!section || !file_.section(".go.buildinfo"))
        return std::nullopt;
    const Bytes merged = file_.copy_section(section->name);
    for (ByteCursor cursor(merged); cursor.has(sizeof(Header)); cursor.skip(8))
        if (ByteCursor(cursor).read<Header>().is_known())
            return section->sh_addr + cursor.position();
    return std::nullopt;
}

std::string_view GoTable::names() const
{
    return bytes_of(file_.data_at(address_ + header_.names_at, header_.units_at - header_.names_at,
                                  ELF_T_BYTE));
}

std::uint64_t GoTable::start_of(std::uint64_t index) const
{
    return header_.text +
           file_.value_at<std::uint32_t>(address_ + header_.functions_at + 8 * index);
}

GoTable::Function GoTable::at(std::uint64_t index) const
{
    const Range code{start_of(index), start_of(index + 1)};
    const auto functions = address_ + header_.functions_at;
    const auto info = functions + file_.value_at<std::uint32_t>(functions + 8 * index + 4);
    const auto flags = file_.value_at<std::uint8_t>(
        info + (header_.magic == magic_1_18 ? flags_field_1_18 : flags_field_1_20));
    return {code, file_.value_at<std::uint32_t>(info + name_field),
            file_.value_at<std::uint32_t>(info + frame_sizes_field), (flags & flag_outermost) != 0,
            (flags & flag_writes_sp) != 0};
}

std::string GoTable::short_name(const Function& function) const
{
    const auto name =
        file_.copy_some(address_ + header_.names_at + function.name, short_name_bytes);
    return {name.begin(), std::ranges::find(name, 0)};
}

/// The table is pairs of numbers: a change of the frame's size, and for how long it holds.
void GoTable::for_each_frame_size(const Function& function, std::uint64_t end,
                                  const std::function<void(Range, std::int32_t)>& visit) const
{
    const Range code = function.code;
    const Bytes pairs = file_.copy_some(address_ + header_.values_at + function.frame_sizes,
                                        std::min(2 * code.size() + 16, max_frame_size_bytes));
    ByteCursor cursor(pairs);
    std::int64_t size = -1;
    for (auto start = code.start; start < std::min(code.end, end);) {
        const auto change = static_cast<std::uint32_t>(cursor.uleb());
        if (change == 0 && start != code.start)
            break;
        size += change & 1 ? ~std::int64_t{change >> 1} : change >> 1;
        const auto length =
            std::uint64_t{static_cast<std::uint32_t>(cursor.uleb())} * header_.instruction_size;
        if (size < 0 || size > INT32_MAX - 8 || length == 0)
            throw BadData{"an absurd frame size"};
        visit(code.within({start, start + length}), static_cast<std::int32_t>(size));
        start += length;
    }
}

} // namespace cctrace
