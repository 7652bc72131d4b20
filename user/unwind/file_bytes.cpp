// SPDX-License-Identifier: GPL-2.0-only
#include "unwind/file_bytes.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

namespace cctrace::unwind {

namespace {

constexpr std::uint64_t block_size = 16 << 10;
constexpr std::size_t max_blocks = 256;

} // namespace

std::uint64_t ByteCursor::leb(bool is_signed)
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

FileBytes::FileBytes(UniqueFd file) : file_(std::move(file))
{
    struct stat status{};
    if (::fstat(file_.get(), &status) == 0 && S_ISREG(status.st_mode))
        size_ = status.st_size;
}

void FileBytes::read_exactly(std::uint64_t offset, std::uint8_t* to, std::size_t size) const
{
    for (std::size_t done = 0; done < size;) {
        const auto got =
            ::pread(file_.get(), to + done, size - done, static_cast<off_t>(offset + done));
        if (got > 0)
            done += got;
        else if (got == 0 || errno != EINTR)
            throw BadData{"a file that cannot be read"};
    }
}

const Bytes& FileBytes::block(std::uint64_t index)
{
    if (const auto found = blocks_.find(index); found != blocks_.end())
        return found->second;
    if (blocks_.size() == max_blocks)
        drop_cache();
    Bytes bytes(std::min(block_size, size_ - index * block_size));
    read_exactly(index * block_size, bytes.data(), bytes.size());
    return blocks_[index] = std::move(bytes);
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

bool FileBytes::has_string(std::uint64_t offset, std::string_view text)
{
    const auto found = read_some(offset, text.size() + 1);
    return found.size() > text.size() && found.back() == 0 &&
           std::memcmp(found.data(), text.data(), text.size()) == 0;
}

} // namespace cctrace::unwind
