// SPDX-License-Identifier: GPL-2.0-only
#include "binary/go_table.hpp"

#include <fmt/core.h>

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

/// From Go 1.26 on, only the runtime's moduledata says where the code starts.
constexpr std::uint64_t module_text_field = 176;

/// From Go 1.18 on, it follows the header of the build information.
std::string go_version(const ElfFile& file)
{
    constexpr std::size_t header_size = 32;
    const auto* section = file.section(".go.buildinfo");
    const std::string text = section ? file.read(section->sh_addr + header_size, 64) : "";
    return text.find("go1") == 1 ? text.substr(1, static_cast<std::uint8_t>(text[0]))
                                 : "a Go before 1.18";
}

} // namespace

bool GoTable::Header::is_plausible() const
{
    return magic >> 8 == magic_1_18 >> 8 && padding == 0 && pointer_size == 8 &&
           (instruction_size == 1 || instruction_size == 4);
}

GoTable::GoTable(const ElfFile& file) : file_(file)
{
    std::optional<std::uint64_t> address;
    if (!survives([&] { address = find_header(); }) || !address)
        return;
    address_ = *address;
    if (bool sound = false; !survives([&] { sound = read_header(); }) || !sound) {
        problem_ = fmt::format("Go's table of functions, with the magic number {:#x}, from {}",
                               header_.magic, go_version(file));
        header_ = {};
    }
}

bool GoTable::read_header()
{
    header_ = file_.value_at<Header>(address_);
    header_.functions = std::min(header_.functions, max_functions);
    if (!header_.is_plausible() || (header_.magic != magic_1_18 && header_.magic != magic_1_20))
        return false;
    header_.text = file_.pointer_at(address_ + offsetof(Header, text));
    if (const auto* module = file_.section(".go.module");
        module && file_.pointer_at(module->sh_addr) == address_)
        header_.text = file_.pointer_at(module->sh_addr + module_text_field);

    // The layout has changed before without a new magic number. Each function repeats its start.
    const auto is_sound = [&](std::uint64_t index) {
        return file_.is_code(start_of(index)) &&
               header_.text + file_.value_at<std::uint32_t>(info_of(index)) == start_of(index);
    };
    return size() != 0 && is_sound(0) && is_sound(size() - 1);
}

std::uint64_t GoTable::info_of(std::uint64_t index) const
{
    const auto functions = address_ + header_.functions_at;
    return functions + file_.value_at<std::uint32_t>(functions + 8 * index + 4);
}

std::optional<GoTable::Function> GoTable::find(std::string_view name) const
{
    const std::size_t at = names().find('\0' + std::string(name) + '\0');
    for (std::uint64_t index = 0; at != std::string_view::npos && index < size(); ++index) {
        if (file_.value_at<std::uint32_t>(info_of(index) + name_field) == at + 1)
            return this->at(index);
    }
    return std::nullopt;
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
        if (const auto header = ByteCursor(cursor).read<Header>(); header.is_plausible())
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
    const auto info = info_of(index);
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
