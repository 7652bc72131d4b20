// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/unique_fd.hpp"

#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace cctrace::unwind {

using Bytes = std::vector<std::uint8_t>;
using ByteView = std::span<const std::uint8_t>;

/// Thrown for data that is cut short, absurd or too costly. It never leaves the table compiler.
struct BadData {
    const char* why;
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

/// The addresses from `start` up to, but without, `end`.
struct Range {
    std::uint64_t start = 0;
    std::uint64_t end = 0;

    [[nodiscard]] bool empty() const { return end <= start; }
    [[nodiscard]] std::uint64_t size() const { return empty() ? 0 : end - start; }
    [[nodiscard]] bool contains(std::uint64_t at) const { return at >= start && at < end; }
    [[nodiscard]] Range within(Range other) const
    {
        return {std::max(start, other.start), std::min(end, other.end)};
    }
};

/// Parses little-endian data that it does not own, and throws BadData at its end.
class ByteCursor {
public:
    explicit ByteCursor(ByteView bytes) : bytes_(bytes) {}

    [[nodiscard]] bool done() const { return position_ == bytes_.size(); }
    [[nodiscard]] std::size_t position() const { return position_; }
    [[nodiscard]] ByteView rest() const { return bytes_.subspan(position_); }

    ByteView take(std::uint64_t size)
    {
        if (size > bytes_.size() - position_)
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
    std::uint64_t leb(bool is_signed);

    ByteView bytes_;
    std::size_t position_ = 0;
};

/// Reads a file through a small cache. Unlike a mapping, it cannot raise SIGBUS if the file
/// shrinks.
class FileBytes {
public:
    explicit FileBytes(UniqueFd file);

    [[nodiscard]] std::uint64_t size() const { return size_; }

    /// Throws BadData unless all of it is there.
    void read_into(std::uint64_t offset, void* to, std::size_t size);

    template <typename T>
    T read(std::uint64_t offset)
    {
        T value;
        read_into(offset, &value, sizeof value);
        return value;
    }

    template <typename T = std::uint8_t>
    std::vector<T> read_array(std::uint64_t offset, std::uint64_t count)
    {
        if (count > std::min(size_, max_read) / sizeof(T))
            throw BadData{"a table that is too large"};
        std::vector<T> values(count);
        read_into(offset, values.data(), count * sizeof(T));
        return values;
    }

    /// As much of `size` bytes as the file has.
    Bytes read_some(std::uint64_t offset, std::uint64_t size);

    /// Whether `text`, and a zero byte, stand at `offset`.
    bool has_string(std::uint64_t offset, std::string_view text);

    void drop_cache() { blocks_.clear(); }

    static constexpr std::uint64_t max_read = 128 << 20;

private:
    const Bytes& block(std::uint64_t index);
    void read_exactly(std::uint64_t offset, std::uint8_t* to, std::size_t size) const;

    UniqueFd file_;
    std::uint64_t size_ = 0;
    std::unordered_map<std::uint64_t, Bytes> blocks_;
};

} // namespace cctrace::unwind
