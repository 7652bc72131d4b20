// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <memory>
#include <vector>

namespace cctrace {

/// Asks for huge pages. With tables of millions of entries that are read at random, a report
/// otherwise spends a quarter of its time on misses in the TLB.
template <typename T>
struct HugePageAllocator : std::allocator<T> {
    template <typename Other>
    struct rebind {
        using other = HugePageAllocator<Other>;
    };

    T* allocate(std::size_t count)
    {
        constexpr std::size_t huge_page = 2 << 20;
        T* const items = std::allocator<T>::allocate(count);
        void* start = items;
        if (std::size_t size = count * sizeof(T); std::align(huge_page, huge_page, start, size))
            ::madvise(start, size - size % huge_page, MADV_HUGEPAGE);
        return items;
    }
};

template <typename T>
using LargeVector = std::vector<T, HugePageAllocator<T>>;

} // namespace cctrace
