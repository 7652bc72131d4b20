// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cctrace {

using Bytes = std::vector<std::uint8_t>;
using ByteView = std::span<const std::uint8_t>;

/// Thrown for data that is cut short, absurd or too costly. Users get less, and no error.
struct BadData {
    const char* why;
};

/// Data that may well be sound, in a form that this program does not know.
struct UnknownFormat : BadData {
    explicit UnknownFormat(std::string name) : BadData{"an unknown format"}, what(std::move(name))
    {
    }
    std::string what; ///< with its version
};

/// Runs `work`, and returns whether its data was sound.
template <typename Work>
bool survives(Work&& work)
{
    try {
        work();
        return true;
    } catch (const BadData&) {
        return false;
    }
}

/// Parses little-endian data that it does not own, and throws BadData at its end.
class ByteCursor {
public:
    explicit ByteCursor(ByteView bytes) : bytes_(bytes) {}
    explicit ByteCursor(std::string_view bytes)
        : bytes_(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size())
    {
    }

    [[nodiscard]] bool done() const { return position_ == bytes_.size(); }
    [[nodiscard]] std::size_t position() const { return position_; }
    [[nodiscard]] ByteView rest() const { return bytes_.subspan(position_); }

    [[nodiscard]] bool has(std::uint64_t size) const { return size <= bytes_.size() - position_; }

    ByteCursor& skip(std::uint64_t size)
    {
        take(size);
        return *this;
    }

    ByteView take(std::uint64_t size)
    {
        if (!has(size))
            throw BadData{"data that is cut short"};
        position_ += size;
        return bytes_.subspan(position_ - size, size);
    }

    template <typename T>
    T read()
    {
        T value;
        std::memcpy(&value, take(sizeof value).data(), sizeof value);
        return value;
    }

    std::uint64_t uleb() { return leb(false); }
    std::int64_t sleb() { return static_cast<std::int64_t>(leb(true)); }

private:
    std::uint64_t leb(bool is_signed)
    {
        std::uint64_t value = 0;
        for (unsigned shift = 0; shift < 64; shift += 7) {
            const auto byte = read<std::uint8_t>();
            value |= std::uint64_t{byte & 0x7fU} << shift;
            if (byte & 0x80)
                continue;
            if (is_signed && (byte & 0x40) && shift + 7 < 64)
                value |= ~std::uint64_t{0} << (shift + 7);
            return value;
        }
        throw BadData{"a number that is too long"};
    }

    ByteView bytes_;
    std::size_t position_ = 0;
};

/// The value at `offset`, or zero if it is not all inside `bytes`.
template <typename T>
T value_at(std::string_view bytes, std::uint64_t offset)
{
    ByteCursor cursor(bytes);
    return cursor.has(offset) && cursor.skip(offset).has(sizeof(T)) ? cursor.read<T>() : T{};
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
