// SPDX-License-Identifier: GPL-2.0-only
// The names and the line table of one of CPython's code objects.
#include "runtimes/interpreted_code.hpp"

#include <boost/locale/utf.hpp>

#include <cstring>
#include <iterator>

namespace cctrace {
namespace {

std::string text_of(std::string_view code_points, std::size_t width)
{
    // These stand for the bytes of a file's name that are not UTF-8.
    constexpr std::uint32_t escaped_bytes = 0xdc80;

    std::string text;
    for (; code_points.size() >= width; code_points.remove_prefix(width)) {
        std::uint32_t point = 0;
        std::memcpy(&point, code_points.data(), width);
        if (point - escaped_bytes < 0x80)
            text += static_cast<char>(point);
        else
            boost::locale::utf::utf_traits<char>::encode(point, std::back_inserter(text));
    }
    return text;
}

/// Groups of six bits, the lowest first. The sign is the lowest bit of all.
std::int64_t signed_number(std::string_view bytes)
{
    constexpr unsigned more = 0x40;
    constexpr std::size_t longest = 6;

    std::int64_t number = 0;
    for (unsigned shift = 0; const unsigned char byte : bytes.substr(0, longest)) {
        number |= std::int64_t{byte & (more - 1)} << shift;
        shift += 6;
        if ((byte & more) == 0)
            break;
    }
    return number % 2 == 0 ? number / 2 : -(number / 2);
}

} // namespace

std::optional<InterpretedCode> InterpretedCode::read(const cctrace_code_record& record,
                                                     std::string_view body)
{
    const auto padded = [](std::uint64_t size) { return (size + 7) / 8 * 8; };
    const auto is_width = [](unsigned width) { return width == 1 || width == 2 || width == 4; };
    const std::uint64_t file = padded(record.name_size);
    const std::uint64_t lines = file + padded(record.file_size);
    if (record.runtime != CCTRACE_RUNTIME_PYTHON || lines + record.lines_size > body.size() ||
        !is_width(record.name_width) || !is_width(record.file_width))
        return std::nullopt;
    return InterpretedCode{
        .name = text_of(body.substr(0, record.name_size), record.name_width),
        .file = text_of(body.substr(file, record.file_size), record.file_width),
        .line_table = std::string(body.substr(lines, record.lines_size)),
        .first_line = record.first_line,
        .units = record.nr_frames,
    };
}

// Only the first byte of an entry has its top bit set. It holds the entry's form, and how many
// units it covers. The columns that follow are of no use here.
std::uint32_t InterpretedCode::line_of(std::uint64_t unit) const
{
    constexpr unsigned same_line = 10; // up to this; the next two are one and two lines on
    constexpr unsigned with_number = 13;
    constexpr unsigned no_line = 15;

    std::int64_t line = first_line;
    for (std::size_t at = 0; at < line_table.size(); ++at) {
        const auto head = static_cast<unsigned char>(line_table[at]);
        if (head < 0x80)
            continue;
        const unsigned form = head >> 3 & 15U;
        if (form >= with_number && form != no_line)
            line += signed_number(std::string_view(line_table).substr(at + 1));
        else if (form > same_line && form != no_line)
            line += form - same_line;

        const unsigned covered = (head & 7U) + 1;
        if (unit >= covered) {
            unit -= covered;
            continue;
        }
        // The last entry of a table that was cut may have lost a part of its number.
        const bool may_be_cut = line_table.size() == CCTRACE_LIMIT_LINE_TABLE &&
                                line_table.size() - at < sizeof(std::uint64_t);
        return form == no_line || may_be_cut || line < 0 || line > INT32_MAX ? 0 : line;
    }
    return 0;
}

} // namespace cctrace
