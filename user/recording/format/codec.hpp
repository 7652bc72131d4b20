// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/error.hpp"
#include "recording/format/format.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <span>
#include <utility>

namespace cctrace::format {

using Bytes = std::span<const std::byte>;

/// A chunk whose checksum is right holds something that no writer makes, or passes a limit.
class Malformed : public Error {
public:
    using Error::Error;
};

template <typename T>
concept Number = std::is_unsigned_v<T> || std::is_enum_v<T>;

constexpr std::size_t max_number_size = 10;

/// Writes an unsigned LEB128 number and returns its end.
inline std::byte* put_number(std::byte* out, std::uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *out++ = static_cast<std::byte>(value | 0x80);
    *out++ = static_cast<std::byte>(value);
    return out;
}

/// A growing buffer of encoded values. Strings and lists are cut to the format's limits.
class Encoder {
public:
    Encoder() = default;
    Encoder(const Encoder&) = delete;
    Encoder& operator=(const Encoder&) = delete;

    template <typename... Values>
    void operator()(const Values&... values)
    {
        (put(values), ...);
    }

    void append(Bytes bytes)
    {
        if (!bytes.empty()) {
            std::memcpy(room(bytes.size()), bytes.data(), bytes.size());
            end_ += bytes.size();
        }
    }

    /// Where up to `count` bytes may be written. commit() takes their end.
    std::byte* room(std::size_t count)
    {
        if (static_cast<std::size_t>(limit_ - end_) < count) [[unlikely]]
            grow(count);
        return end_;
    }
    void commit(std::byte* end) { end_ = end; }

    [[nodiscard]] std::size_t size() const { return end_ - storage_.data(); }
    [[nodiscard]] bool empty() const { return size() == 0; }
    [[nodiscard]] Bytes bytes() const { return {storage_.data(), size()}; }
    void clear() { end_ = storage_.data(); }

private:
    [[gnu::noinline]] void grow(std::size_t count)
    {
        const std::size_t used = size();
        storage_.resize(std::max(used + count, 2 * storage_.size()));
        end_ = storage_.data() + used;
        limit_ = storage_.data() + storage_.size();
    }

    template <typename T>
    void put(const T& value)
    {
        if constexpr (Number<T>) {
            commit(put_number(room(max_number_size), static_cast<std::uint64_t>(value)));
        } else if constexpr (std::is_convertible_v<T, std::string_view>) {
            const auto text = std::string_view(value).substr(0, max_string_size);
            put(text.size());
            append(std::as_bytes(std::span(text)));
        } else if constexpr (requires { value.begin(); }) {
            const std::size_t count = std::min(value.size(), max_list_size);
            put(count);
            // The last item always stays: of source frames, it is the function itself.
            auto item = value.begin();
            for (std::size_t index = 1; index <= count; ++index, ++item)
                put(index == count ? *value.rbegin() : *item);
        } else if constexpr (requires { value.second; }) {
            (*this)(value.first, value.second);
        } else {
            members(*this, value);
        }
    }

    std::vector<std::byte> storage_;
    std::byte* end_ = nullptr;
    std::byte* limit_ = nullptr;
};

/// Reads what an Encoder wrote, from bytes that it borrows. Throws Malformed.
class Decoder {
public:
    explicit Decoder(Bytes bytes) : next_(bytes.data()), end_(bytes.data() + bytes.size()) {}

    template <typename... Values>
    void operator()(Values&... values)
    {
        (get(values), ...);
    }

    template <typename T>
    T read()
    {
        T value{};
        get(value);
        return value;
    }

    Bytes take(std::size_t count)
    {
        if (count > left()) [[unlikely]]
            refuse("a record runs past its chunk");
        return {std::exchange(next_, next_ + count), count};
    }

    std::uint8_t byte() { return static_cast<std::uint8_t>(take(1).front()); }

    [[nodiscard]] std::size_t left() const { return end_ - next_; }

    std::uint64_t number(std::uint64_t limit = std::numeric_limits<std::uint64_t>::max())
    {
        std::uint64_t value = 0;
        for (unsigned shift = 0; shift < 64; shift += 7) {
            const std::uint64_t next = byte();
            value |= (next & 0x7f) << shift;
            if (next >= 0x80)
                continue;
            if (value > limit) [[unlikely]]
                break;
            return value;
        }
        refuse("a number or a length is past its limit");
    }

private:
    [[noreturn, gnu::noinline]] static void refuse(const char* why) { throw Malformed("{}", why); }

    template <typename T>
    void get(T& value)
    {
        if constexpr (std::is_enum_v<T>)
            value = static_cast<T>(read<std::underlying_type_t<T>>());
        else if constexpr (Number<T>)
            value = static_cast<T>(number(std::numeric_limits<T>::max()));
        else
            members(*this, value);
    }

    void get(std::string& text)
    {
        const Bytes bytes = take(number(max_string_size));
        text.assign(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    }

    template <typename T>
    void get(std::vector<T>& list)
    {
        list.resize(number(max_list_size));
        for (T& item : list)
            get(item);
    }

    template <typename Key, typename Value>
    void get(std::map<Key, Value>& map)
    {
        map.clear();
        for (std::uint64_t count = number(max_list_size); count != 0; --count)
            get(map[read<Key>()]);
    }

    const std::byte* next_;
    const std::byte* end_;
};

} // namespace cctrace::format
