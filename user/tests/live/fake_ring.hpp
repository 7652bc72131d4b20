// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "session/ring.hpp"

#include <cstring>
#include <stdexcept>
#include <string_view>
#include <vector>

namespace cctrace {

constexpr std::uint64_t user_frame(std::uint64_t file, std::uint64_t offset)
{
    return file << CCTRACE_FRAME_FILE_SHIFT | offset;
}

constexpr std::uint64_t kernel_frame(std::uint64_t address)
{
    return CCTRACE_FRAME_KERNEL | (address & CCTRACE_FRAME_PAYLOAD);
}

/// The writing end of a ring, which behaves as the module's does.
class FakeRing {
public:
    explicit FakeRing(std::size_t size = 1 << 16) : data_(size) {}

    Ring reader(std::uint32_t cpu = 0) { return {cpu, header_, data_}; }
    cctrace_ring& header() { return *header_; }

    /// Writes a record: its fixed part, whose size this fills in, then frames, then bytes.
    template <typename Fixed>
    void write(cctrace_record_type type, Fixed fixed, const std::vector<std::uint64_t>& frames = {},
               std::string_view bytes = {})
    {
        const std::size_t frame_bytes = frames.size() * sizeof frames[0];
        const std::size_t size = (sizeof fixed + frame_bytes + bytes.size() + 7) / 8 * 8;
        if (const std::size_t left = data_.size() - header_->head % data_.size(); left < size) {
            const cctrace_record padding{static_cast<__u32>(left), CCTRACE_RECORD_PADDING, 0};
            std::memcpy(reserve(left), &padding, sizeof padding);
        }
        fixed.record.size = size;
        fixed.record.type = type;
        std::byte* out = reserve(size);
        std::memset(out, 0, size);
        out = std::ranges::copy(std::as_bytes(std::span(&fixed, 1)), out).out;
        out = std::ranges::copy(std::as_bytes(std::span(frames)), out).out;
        std::ranges::copy(std::as_bytes(std::span(bytes)), out);
    }

    /// The header of the first record, for a test to damage.
    cctrace_record& first() { return *reinterpret_cast<cctrace_record*>(data_.data()); }

private:
    std::byte* reserve(std::size_t size)
    {
        if (header_->head + size - header_->tail > data_.size())
            throw std::length_error("the ring is full");
        header_->head += size;
        return &data_[(header_->head - size) % data_.size()];
    }

    std::shared_ptr<cctrace_ring> header_ = std::make_shared<cctrace_ring>();
    std::vector<std::byte> data_;
};

} // namespace cctrace
