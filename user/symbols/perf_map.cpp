// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/perf_map.hpp"

#include "base/file.hpp"
#include "base/text.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <charconv>
#include <optional>

namespace cctrace {
namespace {

constexpr std::uint64_t most_bytes = std::uint64_t{1} << 28;
constexpr std::uint64_t most_lines = 4'000'000;
constexpr std::uint64_t most_bad_lines = 100'000;
constexpr std::size_t longest_line = 4096;
constexpr std::size_t block_size = 1 << 16;
constexpr std::size_t remembered_bytes = 64;
constexpr std::string_view blanks = " \t\r";

/// Takes a hexadecimal number, and the blanks after it, from the front of the text.
std::optional<std::uint64_t> take_number(std::string_view& text)
{
    if (text.starts_with("0x") || text.starts_with("0X"))
        text.remove_prefix(2);
    std::uint64_t number = 0;
    const char* end = text.data() + text.size();
    const auto [rest, error] = std::from_chars(text.data(), end, number, 16);
    if (error != std::errc() || rest == end || blanks.find(*rest) == blanks.npos)
        return std::nullopt;
    text = trim({rest, end});
    return number;
}

bool is_same_file(const UniqueFd& one, const UniqueFd& other)
{
    struct stat a{};
    struct stat b{};
    return ::fstat(one.get(), &a) == 0 && ::fstat(other.get(), &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

} // namespace

PerfMap::PerfMap(UniqueFd root, std::string path) : root_(std::move(root)), path_(std::move(path))
{
}

bool PerfMap::refresh()
{
    const std::size_t names_before = names_.size();
    read_new_lines();
    UniqueFd current = open_regular_in(root_.get(), path_);
    if (current && !is_same_file(current, file_)) {
        file_ = std::move(current);
        rewind();
        read_new_lines();
    }
    return names_.size() != names_before;
}

void PerfMap::read_new_lines()
{
    // Some runtimes write the whole map again each time that they are asked for it.
    if (read_at(file_.get(), position_ - last_bytes_.size(), last_bytes_.size()) != last_bytes_)
        rewind();

    const std::uint64_t size = FileStamp::of(file_.get()).size;
    while (position_ < size && !exhausted()) {
        std::string block =
            read_at(file_.get(), position_, std::min<std::uint64_t>(size - position_, block_size));
        // Zeros at the end are room that the writer has yet to fill, or a hole.
        block.resize(block.find_last_not_of('\0') + 1);
        if (block.empty())
            break;
        position_ += block.size();
        bytes_read_ += block.size();
        last_bytes_ = block.substr(block.size() - std::min(block.size(), remembered_bytes));
        consume(block);
    }
}

bool PerfMap::exhausted() const
{
    return bytes_read_ >= most_bytes || lines_ >= most_lines || bad_lines_ >= most_bad_lines;
}

void PerfMap::rewind()
{
    position_ = 0;
    last_bytes_.clear();
    open_line_.clear();
}

void PerfMap::consume(std::string_view text)
{
    for (;;) {
        const std::size_t end = text.find('\n');
        open_line_.append(text.substr(0, std::min(end, longest_line - open_line_.size())));
        if (end == text.npos)
            return;
        add_line(open_line_);
        open_line_.clear();
        text.remove_prefix(end + 1);
    }
}

void PerfMap::add_line(std::string_view line)
{
    ++lines_;
    line = trim(line);
    if (line.empty())
        return;
    const auto start = take_number(line);
    const auto size = start ? take_number(line) : std::nullopt;
    if (!size || *start + *size < *start) {
        ++bad_lines_;
        return;
    }
    if (*size == 0)
        return;
    insert(*start, {*start + *size, *start, static_cast<std::uint32_t>(names_.size()),
                    static_cast<std::uint32_t>(line.size())});
    names_ += line;
}

/// New code takes the place of old; what it does not overlap keeps its name.
void PerfMap::insert(std::uint64_t start, const Code& code)
{
    const auto split_at = [&](std::uint64_t address) {
        const auto next = code_.lower_bound(address);
        if (next == code_.begin() || std::prev(next)->second.end <= address)
            return next;
        Code& head = std::prev(next)->second;
        const auto tail = code_.emplace_hint(next, address, head);
        head.end = address;
        return tail;
    };
    const auto last = split_at(code.end);
    const auto first = split_at(start);
    code_.emplace_hint(code_.erase(first, last), start, code);
}

CodeName PerfMap::name(std::uint64_t address, bool exact) const
{
    const std::uint64_t inside = exact ? address : address - 1;
    const auto next = code_.upper_bound(inside);
    if (next == code_.begin() || std::prev(next)->second.end <= inside)
        return {{}, address, {}};
    const Code& code = std::prev(next)->second;
    return {names_.substr(code.name_offset, code.name_size), code.function_start, {}};
}

} // namespace cctrace
