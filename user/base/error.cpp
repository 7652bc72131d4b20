// SPDX-License-Identifier: GPL-2.0-only
#include "base/error.hpp"

#include <cstdio>
#include <system_error>

namespace cctrace {

std::string error_text(int number)
{
    return std::generic_category().message(number);
}

void warn(std::string_view message)
{
    std::fputs(fmt::format("cctrace: warning: {}\n", message).c_str(), stderr);
}

} // namespace cctrace
