// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "binary/bytes.hpp"

#include <unordered_map>

namespace cctrace {

/// Reads a file, whose descriptor it borrows, through a small cache. Unlike a mapping, it cannot
/// raise SIGBUS if the file shrinks.
class FileBytes {
public:
    static constexpr std::uint64_t max_read = 128 << 20;

    FileBytes(int fd, std::uint64_t size) : fd_(fd), size_(size) {}

    /// Throws BadData unless all of it is there.
    void read_into(std::uint64_t offset, void* to, std::size_t size);

    template <typename T>
    T read(std::uint64_t offset)
    {
        T value;
        read_into(offset, &value, sizeof value);
        return value;
    }

    Bytes read_array(std::uint64_t offset, std::uint64_t count)
    {
        if (count > std::min(size_, max_read))
            throw BadData{"a table that is too large"};
        Bytes values(count);
        read_into(offset, values.data(), count);
        return values;
    }

    /// As much of `size` bytes as the file has.
    Bytes read_some(std::uint64_t offset, std::uint64_t size);

    void drop_cache()
    {
        last_ = nullptr;
        blocks_.clear();
    }

private:
    using Blocks = std::unordered_map<std::uint64_t, Bytes>;

    const Bytes& block(std::uint64_t index);
    void read_exactly(std::uint64_t offset, void* to, std::size_t size) const;

    int fd_;
    std::uint64_t size_;
    Blocks blocks_;
    const Blocks::value_type* last_ = nullptr;
};

} // namespace cctrace
