// SPDX-License-Identifier: GPL-2.0-only
// The input is the argument of --slow.
#include "base/error.hpp"
#include "spans/event_pair.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size)
{
    try {
        cctrace::EventPair::parse({reinterpret_cast<const char*>(data), size});
    } catch (const cctrace::Error&) {
        return 0;
    }
    return 0;
}
