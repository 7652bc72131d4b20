// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "recording/format/codec.hpp"
#include "recording/sink.hpp"

#include <initializer_list>
#include <memory>
#include <optional>

struct ZSTD_CCtx_s;
struct ZSTD_DCtx_s;

// The container: a signature, then chunks that are numbered, compressed and checksummed.

namespace cctrace::format {

struct ChunkHeader {
    std::uint32_t marker = 0;
    ChunkType type = ChunkType::header;
    std::uint32_t sequence = 0;
    std::uint32_t stored_size = 0;
    std::uint32_t size = 0;
    std::uint32_t body_checksum = 0;
    std::uint32_t header_checksum = 0;
};

struct Chunk {
    ChunkHeader header;
    std::uint64_t body_offset = 0;
};

/// Packs chunks and writes them.
class ChunkWriter {
public:
    /// With a `sequence` of 0 it begins a file; otherwise it continues one.
    explicit ChunkWriter(WriteBytes write, std::uint32_t sequence = 0);
    /// It borrows the descriptor.
    explicit ChunkWriter(int fd, std::uint32_t sequence = 0)
        : ChunkWriter(std::bind_front(write_all, fd), sequence)
    {
    }

    /// Each part is compressed on its own, so that unlike data does not share statistics.
    void add(ChunkType type, std::initializer_list<Bytes> parts);

    /// Writes what was added. Once it has thrown Error, it does so every time.
    void write();

    [[nodiscard]] std::uint64_t written() const { return written_; }

private:
    WriteBytes write_;
    std::uint32_t sequence_;
    std::unique_ptr<ZSTD_CCtx_s, std::size_t (*)(ZSTD_CCtx_s*)> zstd_;
    Encoder body_;
    Encoder pending_;
    std::uint64_t written_ = 0;
    int failure_ = 0;
};

/// Finds and unpacks the chunks of a seekable file, whose descriptor it borrows.
class ChunkReader {
public:
    ChunkReader(int fd, std::uint64_t file_size, std::string path);

    /// Throws Error unless the file is a recording of a version that can be read.
    void check_signature();

    /// The next chunk whose checksums are right.
    std::optional<Chunk> next();

    /// A chunk's contents, valid until the next call.
    Bytes unpack(const Chunk& chunk);

    // Of the part of the file that next() has passed.
    [[nodiscard]] std::uint64_t corrupt_chunks() const { return corrupt_chunks_; }
    [[nodiscard]] std::uint32_t next_sequence() const { return sequence_; }
    /// At the end: the size of the file without a last chunk that was only partly written.
    [[nodiscard]] std::uint64_t position() const { return position_; }

private:
    Bytes read(std::uint64_t offset, std::size_t count);
    std::optional<Bytes> intact_body(const Chunk& chunk);
    void skip_to_marker();

    int fd_;
    std::uint64_t file_size_;
    std::string path_;
    std::unique_ptr<ZSTD_DCtx_s, std::size_t (*)(ZSTD_DCtx_s*)> zstd_;
    std::vector<std::byte> stored_;
    std::vector<std::byte> unpacked_;
    std::uint64_t position_ = 0;
    std::uint32_t sequence_ = 0;
    std::uint64_t corrupt_chunks_ = 0;
};

} // namespace cctrace::format
