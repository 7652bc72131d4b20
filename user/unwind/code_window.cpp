// SPDX-License-Identifier: GPL-2.0-only
#include "unwind/code_window.hpp"

#include <emmintrin.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <functional>

namespace cctrace::unwind {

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
    // Two bytes of the pattern rule out sixteen places at a time, several times as fast as
    // memmem().
    constexpr std::size_t stride = sizeof(__m128i);
    const auto prefix = pattern.prefix();
    const auto matches = [&](std::size_t at, std::size_t index) {
        return _mm_cmpeq_epi8(_mm_loadu_si128(reinterpret_cast<const __m128i*>(&bytes[at + index])),
                              _mm_set1_epi8(static_cast<char>(prefix[index])));
    };
    std::vector<std::uint64_t> found;
    for (std::size_t at = 0; at < bytes.size(); at += stride) {
        unsigned places = 0xffff;
        if (at + stride + prefix.size() <= bytes.size())
            places = _mm_movemask_epi8(matches(at, 0) & matches(at, prefix.size() - 1));
        for (; places != 0; places &= places - 1)
            if (const auto address = rules.window().start + at + std::countr_zero(places);
                has(address, pattern))
                found.push_back(address);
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

} // namespace cctrace::unwind
