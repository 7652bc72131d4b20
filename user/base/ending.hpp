// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <uapi/cctrace.h>

#include <cstdint>
#include <string_view>

namespace cctrace {

/// Why one half of a chain stops where it does. The uapi header holds the one list.
enum class Ending : std::uint8_t {
#define CCTRACE_ENUMERATOR(id, number, name) id = (number),
    CCTRACE_ENDINGS(CCTRACE_ENUMERATOR)
#undef CCTRACE_ENUMERATOR
};

constexpr std::string_view name_of(Ending ending)
{
    switch (ending) {
#define CCTRACE_CASE(id, number, name)                                                             \
    case Ending::id:                                                                               \
        return name;
        CCTRACE_ENDINGS(CCTRACE_CASE)
#undef CCTRACE_CASE
    }
    return "unknown ending";
}

/// Whether nothing is missing from a half that ends so.
constexpr bool is_whole(Ending ending)
{
    return ending == Ending::COMPLETE || ending == Ending::NONE;
}

} // namespace cctrace
