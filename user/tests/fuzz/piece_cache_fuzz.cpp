// SPDX-License-Identifier: GPL-2.0-only
// The input is what lies in a slot of the cache, where a good entry was.
#include "files/piece_cache.hpp"

#include <sys/mman.h>

#include <cstdlib>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size)
{
    using namespace cctrace;
    const UniqueFd file(::memfd_create("cache", 0));
    const PieceCache cache(duplicate(file.get()));
    cache.store("key", 0, "piece");
    const off_t slot = ::lseek(file.get(), 0, SEEK_DATA);
    if (::pwrite(file.get(), data, size, slot) < 0 ||
        cache.find("key", 0).value_or("piece") != "piece")
        std::abort();
    return 0;
}
