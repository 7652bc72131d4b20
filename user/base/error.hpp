// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <fmt/core.h>

#include <cerrno>
#include <cstdio>
#include <system_error>
#include <utility>

namespace cctrace {

/// A failure that the user can act on. Its text is one line: the cause, then what to do.
class Error : public std::runtime_error {
public:
    template <typename... Args>
    explicit Error(fmt::format_string<Args...> format, Args&&... args)
        : std::runtime_error(fmt::format(format, std::forward<Args>(args)...))
    {
    }
};

/// The system's words for an error number.
inline std::string error_text(int number = errno)
{
    return std::generic_category().message(number);
}

/// Tells the user, on stderr, of something that does not stop the command.
inline void warn(std::string_view message)
{
    std::fputs(fmt::format("cctrace: warning: {}\n", message).c_str(), stderr);
}

} // namespace cctrace
