// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "profile/call_tree.hpp"
#include "views/export/address_space.hpp"

#include <pprof.pb.h>
#include <zlib.h>

#include <functional>
#include <map>

namespace cctrace {

class GzipStream {
public:
    using Write = std::function<void(std::string_view)>;

    explicit GzipStream(Write output) : output_(std::move(output))
    {
        constexpr int gzip_window_bits = MAX_WBITS + 16;
        if (deflateInit2(&stream_, Z_DEFAULT_COMPRESSION, Z_DEFLATED, gzip_window_bits,
                         MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
            throw std::bad_alloc();
    }
    GzipStream(const GzipStream&) = delete;
    GzipStream& operator=(const GzipStream&) = delete;
    ~GzipStream() { deflateEnd(&stream_); }

    void write(std::string bytes, int flush = Z_NO_FLUSH)
    {
        stream_.next_in = reinterpret_cast<Bytef*>(bytes.data());
        stream_.avail_in = bytes.size();
        do {
            stream_.next_out = reinterpret_cast<Bytef*>(block_.data());
            stream_.avail_out = block_.size();
            deflate(&stream_, flush);
            output_({block_.data(), block_.size() - stream_.avail_out});
        } while (stream_.avail_out == 0);
    }

private:
    Write output_;
    z_stream stream_{};
    std::array<char, 16 << 10> block_{};
};

/// Puts the stacks of a CallTree in a pprof message, with each text, function, location and mapping
/// once. Messages that follow each other read as one, so the caller may send it on and clear it.
class PprofEncoder {
public:
    /// It borrows all three.
    PprofEncoder(const Recording& recording, const CallTree& tree, const AddressSpace& space);

    std::int64_t text(std::string_view escaped);
    void add_column(std::string_view name, std::string_view unit);
    /// pprof takes the first mapping for the program.
    std::uint64_t mapping_id(const Frame& frame);
    /// It has no values yet.
    pprof::Sample& add_sample(NodeId stack);

    pprof::Profile message;

private:
    /// Null for a frame without an address.
    [[nodiscard]] const Location* location_of(const Frame& frame) const;
    std::uint64_t function_id(const Frame& frame);
    std::uint64_t location_id(const std::vector<FrameId>& ids);

    const Recording& recording_;
    const CallTree& tree_;
    const AddressSpace& space_;
    std::unordered_map<std::string, std::int64_t> texts_;
    std::map<std::pair<FileId, const AddressSpace::Mapping*>, std::uint64_t> mappings_;
    std::map<std::vector<FrameId>, std::uint64_t> locations_;
    std::map<std::pair<std::int64_t, std::int64_t>, std::uint64_t> functions_;
};

} // namespace cctrace
