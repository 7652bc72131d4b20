// SPDX-License-Identifier: GPL-2.0-only
#include "session/hook_check.hpp"

#include "base/error.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <memory>
#include <utility>

namespace cctrace {

void check_mapping_hooks(const std::function<std::uint32_t()>& seen)
{
    std::uint32_t count = seen();
    const auto expect_seen = [&](std::string_view call, bool succeeded) {
        if (!succeeded)
            throw Error("cannot test the module's hooks: {}: {}", call, error_text());
        if (const std::uint32_t now = seen(); std::exchange(count, now) == now)
            throw Error("the module does not see {} in this kernel, so chains could be wrong; boot "
                        "one that is built without link-time optimization",
                        call);
    };

    const auto page = static_cast<std::size_t>(::getpagesize());
    void* const area = ::mmap(nullptr, 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    // The move leaves a hole that another thread may fill, so only what is still ours is unmapped.
    std::size_t length = 2 * page;
    const auto unmap = [&](void* start) { ::munmap(start, length); };
    const std::unique_ptr<void, decltype(unmap)> owner(area != MAP_FAILED ? area : nullptr, unmap);
    expect_seen("mmap()", area != MAP_FAILED);

    void* const second = static_cast<char*>(area) + page;
    expect_seen("mprotect()", ::mprotect(second, page, PROT_READ) == 0);
    if (::mremap(second, page, page, MREMAP_MAYMOVE | MREMAP_FIXED, area) == area)
        length = page;
    expect_seen("mremap()", length == page);
}

} // namespace cctrace
