// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <uapi/cctrace.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace cctrace {

/// The reading end of one CPU's ring, for one thread at a time.
class Ring {
public:
    /// `header` keeps the memory alive. The size of `data` is a power of two.
    Ring(std::uint32_t cpu, std::shared_ptr<cctrace_ring> header, std::span<const std::byte> data)
        : cpu_(cpu), header_(std::move(header)), data_(data)
    {
    }

    /// Maps the ring of every CPU of a configured session. Throws Error.
    static std::vector<Ring> map_all(int device, std::size_t ring_bytes);

    [[nodiscard]] std::uint32_t cpu() const { return cpu_; }

    /// Visits each record that was there at the call, and frees its room afterwards.
    /// Throws Error for a record whose size is impossible.
    template <typename Visitor>
    void drain(Visitor&& visit)
    {
        const std::uint64_t head = load_head();
        const std::byte* const data = data_.data();
        const std::size_t size = data_.size();
        for (std::uint64_t tail = header_->tail; tail < head; store_tail(tail)) {
            // Room goes back in slices, so that the writer's cache line is not taken each time.
            const std::uint64_t slice_end = std::min<std::uint64_t>(head, tail + size / 16);
            while (tail < slice_end) {
                const std::size_t offset = tail & (size - 1);
                const auto& record = *reinterpret_cast<const cctrace_record*>(data + offset);
                if (record.size == 0 || record.size % 8 != 0 || record.size > size - offset)
                    reject(record);
                tail += record.size;
                visit(record);
            }
        }
    }

    /// Frees the room of all records, unread.
    void discard() { store_tail(load_head()); }

    [[noreturn]] static void reject(const cctrace_record& record);

private:
    [[nodiscard]] std::uint64_t load_head() const
    {
        return std::atomic_ref(header_->head).load(std::memory_order_acquire);
    }
    void store_tail(std::uint64_t tail)
    {
        std::atomic_ref(header_->tail).store(tail, std::memory_order_release);
    }

    std::uint32_t cpu_;
    std::shared_ptr<cctrace_ring> header_;
    std::span<const std::byte> data_;
};

} // namespace cctrace
