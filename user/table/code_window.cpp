// SPDX-License-Identifier: GPL-2.0-only
#include "table/code_window.hpp"

#include <algorithm>
#include <array>
#include <bit>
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
    // Two bytes of the pattern rule out sixteen places at a time, several times as fast as
    // memmem().
    using Lanes [[gnu::vector_size(16)]] = std::uint8_t;
    const auto prefix = pattern.prefix();
    const auto matches = [&](std::size_t at, std::size_t index) {
        Lanes lanes;
        std::memcpy(&lanes, &bytes[at + index], sizeof lanes);
        return lanes == prefix[index];
    };
    std::vector<std::uint64_t> found;
    for (std::size_t at = 0; at < bytes.size(); at += sizeof(Lanes)) {
        std::array<std::uint64_t, 2> places{UINT64_MAX, UINT64_MAX};
        if (at + sizeof(Lanes) + prefix.size() <= bytes.size())
            places =
                std::bit_cast<decltype(places)>(matches(at, 0) & matches(at, prefix.size() - 1));
        if ((places[0] | places[1]) == 0)
            continue;
        for (std::size_t lane = 0; lane < sizeof(Lanes); ++lane)
            if (const auto address = rules.window().start + at + lane;
                (places[lane / 8] >> lane % 8 * 8 & 1) != 0 && has(address, pattern))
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

} // namespace cctrace
