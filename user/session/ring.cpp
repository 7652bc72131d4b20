// SPDX-License-Identifier: GPL-2.0-only
#include "session/ring.hpp"

#include "base/error.hpp"

#include <sys/mman.h>
#include <unistd.h>

namespace cctrace {

std::vector<Ring> Ring::map_all(int device, std::size_t ring_bytes)
{
    const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
    const std::size_t length = page + ring_bytes;
    const long cpus = ::sysconf(_SC_NPROCESSORS_CONF);

    std::vector<Ring> rings;
    for (long cpu = 0; cpu < cpus; ++cpu) {
        void* const memory = ::mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_SHARED, device,
                                    cpu * static_cast<off_t>(length));
        if (memory == MAP_FAILED && errno == ENXIO)
            continue;
        if (memory == MAP_FAILED)
            throw Error("cannot map the ring of CPU {}: {}; try a smaller --buffer-size", cpu,
                        error_text());
        const auto unmap = [length](cctrace_ring* header) { ::munmap(header, length); };
        rings.emplace_back(cpu,
                           std::shared_ptr<cctrace_ring>(static_cast<cctrace_ring*>(memory), unmap),
                           std::span(static_cast<const std::byte*>(memory) + page, ring_bytes));
    }
    return rings;
}

void Ring::reject(const cctrace_record& record)
{
    throw Error("the module wrote a malformed record (type {}, {} bytes); please report this bug",
                record.type, record.size);
}

} // namespace cctrace
