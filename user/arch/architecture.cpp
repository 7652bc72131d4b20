// SPDX-License-Identifier: GPL-2.0-only
#include "arch/architecture.hpp"

#include "base/error.hpp"

namespace cctrace {

namespace x86 {
extern const Architecture architecture;
}
namespace arm64 {
extern const Architecture architecture;
}

const Architecture* architecture_of(const ElfFile& file)
{
    for (const Architecture* port : {&x86::architecture, &arm64::architecture}) {
        if (file.header().e_machine == port->elf_machine &&
            file.header().e_ident[EI_CLASS] == ELFCLASS64)
            return port;
    }
    return nullptr;
}

const Architecture& host_architecture()
{
#ifdef __x86_64__
    return x86::architecture;
#elif defined(__aarch64__)
    return arm64::architecture;
#else
    throw Error("cctrace cannot record on this architecture; it can still read recordings");
#endif
}

} // namespace cctrace
