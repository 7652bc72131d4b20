// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

namespace cctrace {

/// The value at `offset`, or zero if it is not all inside `bytes`.
template <typename T>
T value_at(std::string_view bytes, std::uint64_t offset)
{
    T value{};
    if (offset <= bytes.size() && sizeof value <= bytes.size() - offset)
        std::memcpy(&value, bytes.data() + offset, sizeof value);
    return value;
}

/// `base` plus the signed 32-bit number at `offset`.
inline std::uint64_t relative_at(std::string_view bytes, std::uint64_t offset, std::uint64_t base)
{
    return base + static_cast<std::uint64_t>(value_at<std::int32_t>(bytes, offset));
}

/// The C string at `offset`, cut where `bytes` ends or no real name would go on.
inline std::string_view string_at(std::string_view bytes, std::uint64_t offset)
{
    constexpr std::size_t longest = 16384;
    if (offset >= bytes.size())
        return {};
    bytes = bytes.substr(offset, longest);
    return bytes.substr(0, bytes.find('\0'));
}

} // namespace cctrace
