// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/jit_lines.hpp"

#include "binary/bytes.hpp"

#include <algorithm>

namespace cctrace {
namespace {

constexpr std::size_t npos = std::string_view::npos;

/// The name of its file follows.
struct Entry {
    std::uint64_t address;
    std::uint32_t line, column;
};

/// V8 adds the size of an ELF header to the address of each line.
constexpr std::uint64_t v8_bias = 64;
/// The V8 of Node.js 20 writes the names of files after it has freed them, which spoils so much.
constexpr std::size_t spoilt_bytes = 16;

/// V8 numbers the lines of code that it has not optimised by bytecode, and not by address.
bool has_bytecode_lines(std::string_view name)
{
    const std::string_view tier = name.substr(std::min(name.find(':'), name.size()));
    return tier.starts_with(":^") || tier.starts_with(":~");
}

/// A spoilt name can hold zeroes. The true end is followed by an entry, or by the record's padding.
std::size_t v8_name_size(std::string_view rest, const JitFunction& function, bool is_last)
{
    for (std::size_t size = 0; (size = rest.find('\0', size)) < spoilt_bytes; ++size) {
        const std::string_view after = rest.substr(size + 1);
        if (is_last
                ? after.size() < 8 && after.find_first_not_of('\0') == npos
                : value_at<Entry>(after, 0).address - v8_bias - function.address <= function.size)
            return size;
    }
    return rest.find('\0', spoilt_bytes);
}

/// The function's name ends in " FILE:LINE:COLUMN", and so can make a spoilt one whole again.
std::string_view v8_file(std::string_view file, std::string_view function)
{
    for (int number = 0; number < 2; ++number)
        function = function.substr(0, function.rfind(':'));
    const std::size_t start = function.size() - file.size();
    if (function.size() > file.size() && function[start - 1] == ' ' &&
        function.ends_with(file.substr(std::min(spoilt_bytes, file.size()))))
        return function.substr(start);
    // The first word of freed memory is a pointer, which has zeroes.
    return file.size() >= sizeof(void*) && file.find('\0') == npos ? file : std::string_view();
}

} // namespace

std::vector<JitLine> read_jit_lines(std::string_view body, const JitFunction& function)
{
    constexpr std::string_view same_file = "\xff";
    const auto count = value_at<std::uint64_t>(body, 8);
    if (count == 0 || value_at<std::uint64_t>(body, 0) != function.address ||
        (function.is_v8 && has_bytecode_lines(function.name)))
        return {};

    std::vector<JitLine> lines;
    for (body.remove_prefix(16); lines.size() < count;) {
        const auto entry = value_at<Entry>(body, 0);
        body.remove_prefix(std::min(sizeof entry, body.size()));
        const std::size_t size = function.is_v8
                                     ? v8_name_size(body, function, lines.size() + 1 == count)
                                     : body.find('\0');
        if (size == npos)
            return {};
        JitLine line{entry.address - function.address, entry.line, body.substr(0, size)};
        body.remove_prefix(size + 1);

        if (function.is_v8)
            line = {line.offset - v8_bias, line.number, v8_file(line.file, function.name)};
        else if (line.file == same_file)
            line.file = lines.empty() ? std::string_view() : lines.back().file;
        lines.push_back(line);
    }
    std::ranges::stable_sort(lines, {}, &JitLine::offset);
    return lines;
}

} // namespace cctrace
