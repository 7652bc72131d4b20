// SPDX-License-Identifier: GPL-2.0-only
#include "binary/file_bytes.hpp"

#include "base/file.hpp"

#include <algorithm>

namespace cctrace {
namespace {

/// Most reads are of a few bytes, at places far apart.
constexpr std::uint64_t block_size = 2 << 10;
constexpr std::size_t max_blocks = 2048;

} // namespace

void FileBytes::read_exactly(std::uint64_t offset, void* to, std::size_t size) const
{
    if (read_at(fd_, offset, to, size) != size)
        throw BadData{"a file that cannot be read"};
}

const Bytes& FileBytes::block(std::uint64_t index)
{
    if (last_ != nullptr && last_->first == index)
        return last_->second;
    auto found = blocks_.find(index);
    if (found == blocks_.end()) {
        if (blocks_.size() == max_blocks)
            drop_cache();
        Bytes bytes(std::min(block_size, size_ - index * block_size));
        read_exactly(index * block_size, bytes.data(), bytes.size());
        found = blocks_.emplace(index, std::move(bytes)).first;
    }
    last_ = &*found;
    return found->second;
}

void FileBytes::read_into(std::uint64_t offset, void* to, std::size_t size)
{
    if (offset > size_ || size > size_ - offset)
        throw BadData{"a file that is cut short"};
    auto* out = static_cast<std::uint8_t*>(to);
    if (size >= block_size)
        return read_exactly(offset, out, size);

    while (size > 0) {
        const auto part = ByteView(block(offset / block_size)).subspan(offset % block_size);
        const auto count = std::min(size, part.size());
        out = std::copy_n(part.data(), count, out);
        offset += count;
        size -= count;
    }
}

Bytes FileBytes::read_some(std::uint64_t offset, std::uint64_t size)
{
    return offset < size_ ? read_array(offset, std::min(size, size_ - offset)) : Bytes{};
}

} // namespace cctrace
