// SPDX-License-Identifier: GPL-2.0-only
#include "table/code_window.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <functional>

namespace cctrace {

Pattern::Pattern(const char* text)
{
    const std::string_view digits(text);
    for (std::size_t at = 0; at + 2 <= digits.size(); at += 3) {
        std::uint8_t byte = 0;
        const bool known = std::from_chars(text + at, text + at + 2, byte, 16).ec == std::errc{};
        if (known && prefix_size_ == bytes_.size())
            ++prefix_size_;
        bytes_.push_back(byte);
        masks_.push_back(known ? 0xff : 0);
    }
}

bool Pattern::starts(ByteView code) const
{
    if (code.size() < size())
        return false;
    for (std::size_t i = 0; i < size(); ++i)
        if ((code[i] & masks_[i]) != bytes_[i])
            return false;
    return true;
}

ByteView CodeWindow::from(std::uint64_t address) const
{
    const auto window = rules.window();
    return window.contains(address) ? ByteView(bytes).subspan(address - window.start) : ByteView{};
}

std::vector<std::uint64_t> CodeWindow::find_all(const Pattern& pattern) const
{
    // Looking for its rarest byte is several times as fast as memmem().
    constexpr std::size_t sample_stride = 61;
    std::array<std::uint32_t, 256> counts{};
    for (std::size_t at = 0; at < bytes.size(); at += sample_stride)
        ++counts[bytes[at]];
    const auto prefix = pattern.prefix();
    const auto rarest =
        std::ranges::min_element(prefix, {}, [&](auto byte) { return counts[byte]; });
    const std::size_t index = rarest - prefix.begin();

    const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    const auto next = [&](std::size_t at) { return text.find(static_cast<char>(*rarest), at); };
    std::vector<std::uint64_t> found;
    for (std::size_t at = next(index); at != text.npos; at = next(at + 1)) {
        if (pattern.starts(ByteView(bytes).subspan(at - index)))
            found.push_back(rules.window().start + at - index);
    }
    return found;
}

std::uint64_t CodeWindow::skip_filler(std::uint64_t address) const
{
    while (rules.is_gap(address)) {
        const auto length = filler_length(from(address));
        if (length == 0)
            break;
        address += length;
    }
    return address;
}

std::vector<Range> CodeWindow::uncovered() const
{
    auto gaps = rules.gaps();
    for (auto& gap : gaps)
        gap.start = skip_filler(gap.start);
    std::erase_if(gaps, std::mem_fn(&Range::empty));
    return gaps;
}

} // namespace cctrace
