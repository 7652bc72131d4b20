// SPDX-License-Identifier: GPL-2.0-only
#include "recording/format/chunks.hpp"
#include "base/file.hpp"

#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include <bit>
#include <cstddef>

namespace cctrace::format {
namespace {

static_assert(std::endian::native == std::endian::little && sizeof(ChunkHeader) == 28,
              "headers are copied to and from the file as they are");

constexpr std::uint32_t chunk_marker = 0x4b4843cc; // "\xccCHK"
constexpr std::size_t signature_size = magic.size() + sizeof(version);
constexpr int compression_level = 1;

Bytes bytes_of(const auto& object)
{
    return std::as_bytes(std::span(&object, 1));
}

std::string_view text_of(Bytes bytes)
{
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::uint32_t checksum(Bytes bytes)
{
    return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

std::uint32_t checksum(const ChunkHeader& header)
{
    return checksum(bytes_of(header).first(offsetof(ChunkHeader, header_checksum)));
}

} // namespace

ChunkWriter::ChunkWriter(WriteBytes write, std::uint32_t sequence)
    : write_(std::move(write)), sequence_(sequence), zstd_(ZSTD_createCCtx(), ZSTD_freeCCtx)
{
    if (!zstd_)
        throw std::bad_alloc();
    if (sequence == 0) {
        pending_.append(std::as_bytes(std::span(magic)));
        pending_.append(bytes_of(version));
    }
}

void ChunkWriter::add(ChunkType type, std::initializer_list<Bytes> parts)
{
    ChunkHeader header{.marker = chunk_marker, .type = type, .sequence = sequence_++};
    body_.clear();
    for (const Bytes part : parts) {
        if (part.empty())
            continue;
        const std::size_t bound = ZSTD_compressBound(part.size());
        std::byte* const out = body_.room(bound);
        const std::size_t size =
            ZSTD_compressCCtx(zstd_.get(), out, bound, part.data(), part.size(), compression_level);
        if (ZSTD_isError(size) != 0)
            throw Error("cannot compress the recording: {}", ZSTD_getErrorName(size));
        body_.commit(out + size);
        header.size += part.size();
    }
    header.stored_size = body_.size();
    header.body_checksum = checksum(body_.bytes());
    header.header_checksum = checksum(header);
    pending_.append(bytes_of(header));
    pending_.append(body_.bytes());
}

void ChunkWriter::write()
{
    if (failure_ == 0 && !pending_.empty()) {
        const auto [count, error] = write_(pending_.bytes());
        written_ += count;
        failure_ = error;
    }
    pending_.clear();
    if (failure_ == ENOSPC || failure_ == EDQUOT || failure_ == EFBIG)
        throw Error("cannot write the recording: {}; make room, or use another disk",
                    error_text(failure_));
    if (failure_ == ECANCELED)
        throw Error("gave up waiting for the output to take the rest of the recording");
    if (failure_ != 0)
        throw Error("cannot write the recording: {}", error_text(failure_));
}

ChunkReader::ChunkReader(int fd, std::uint64_t file_size, std::string path)
    : fd_(fd), file_size_(file_size), path_(std::move(path)),
      zstd_(ZSTD_createDCtx(), ZSTD_freeDCtx)
{
    if (!zstd_)
        throw std::bad_alloc();
}

Bytes ChunkReader::read(std::uint64_t offset, std::size_t count)
{
    count = std::min<std::uint64_t>(count, file_size_ - offset);
    stored_.resize(std::max(stored_.size(), count));
    errno = 0;
    if (read_at(fd_, offset, stored_.data(), count) != count)
        throw errno == 0 ? Error("{} shrank while it was being read; try again", path_)
                         : Error("cannot read {}: {}", path_, error_text());
    return {stored_.data(), count};
}

void ChunkReader::check_signature()
{
    const std::string_view start = text_of(read(0, signature_size));
    if (start.empty())
        throw Error("{} is empty, not a recording; make one with 'cctrace record'", path_);
    if (start.starts_with("PERFILE2") || start.starts_with("2ELIFREP"))
        throw Error("{} is a perf.data file, not a cctrace recording; read it with 'perf report'",
                    path_);
    if (!start.starts_with(magic.substr(0, start.size())))
        throw Error("{} is not a cctrace recording; make one with 'cctrace record'", path_);
    if (start.size() < signature_size)
        throw Error("{} is cut off before its first record; record again", path_);

    std::uint32_t found = 0;
    std::memcpy(&found, &start[magic.size()], sizeof(found));
    if (found > version)
        throw Error("{} has format version {}, which is newer than this cctrace's {}; "
                    "upgrade cctrace",
                    path_, found, version);
    if (found == 0)
        throw Error("{} is not a cctrace recording: there is no format version 0", path_);
    position_ = signature_size;
}

std::optional<Bytes> ChunkReader::intact_body(const Chunk& chunk)
{
    const Bytes body = read(chunk.body_offset, chunk.header.stored_size);
    if (checksum(body) != chunk.header.body_checksum)
        return std::nullopt;
    return body;
}

void ChunkReader::skip_to_marker()
{
    constexpr std::size_t block_size = 1024;
    const std::string_view marker = text_of(bytes_of(chunk_marker));

    for (++position_; file_size_ - position_ >= marker.size();) {
        const std::string_view block = text_of(read(position_, block_size));
        const std::size_t found = block.find(marker);
        if (found != std::string_view::npos) {
            position_ += found;
            return;
        }
        position_ += block.size() - marker.size() + 1;
    }
    position_ = file_size_;
}

std::optional<Chunk> ChunkReader::next()
{
    bool skipped = false;
    while (file_size_ - position_ >= sizeof(ChunkHeader)) {
        Chunk chunk{.header = {}, .body_offset = position_ + sizeof(ChunkHeader)};
        ChunkHeader& header = chunk.header;
        std::memcpy(&header, read(position_, sizeof(header)).data(), sizeof(header));
        if (header.marker != chunk_marker || header.header_checksum != checksum(header)) {
            skipped = true;
            skip_to_marker();
            continue;
        }
        if (header.size > max_chunk_size || header.stored_size > max_chunk_size)
            throw Malformed("a chunk is larger than the limit of {} MiB", max_chunk_size >> 20);
        if (header.stored_size > file_size_ - chunk.body_offset)
            break;
        // Reading on would give its samples this recording's stacks.
        if (header.sequence < sequence_)
            throw Malformed("another recording follows its first {} bytes",
                            position_ - (header.sequence == 0 ? signature_size : 0));
        position_ = chunk.body_offset + header.stored_size;
        if (!intact_body(chunk)) {
            skipped = true;
            continue;
        }
        corrupt_chunks_ += std::max<std::uint32_t>(header.sequence - sequence_, skipped ? 1 : 0);
        if (header.sequence == std::numeric_limits<std::uint32_t>::max())
            throw Malformed("it has too many chunks");
        sequence_ = header.sequence + 1;
        return chunk;
    }
    corrupt_chunks_ += skipped ? 1 : 0;
    return std::nullopt;
}

Bytes ChunkReader::unpack(const Chunk& chunk)
{
    const std::optional<Bytes> body = intact_body(chunk);
    if (!body)
        throw Error("{} changed while it was being read; try again", path_);
    const std::size_t size = chunk.header.size;
    unpacked_.resize(std::max(unpacked_.size(), size + 1));
    if (ZSTD_decompressDCtx(zstd_.get(), unpacked_.data(), size, body->data(), body->size()) !=
        size)
        throw Malformed("a chunk does not unpack to its stated size");
    return {unpacked_.data(), size};
}

} // namespace cctrace::format
