// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <fmt/core.h>

#include <cerrno>
#include <stdexcept>
#include <string>
#include <utility>

namespace cctrace {

/// A failure that the user can act on. Its text is one line: the cause, then the cure.
class Error : public std::runtime_error {
public:
    template <typename... Args>
    explicit Error(fmt::format_string<Args...> format, Args&&... args)
        : std::runtime_error(fmt::format(format, std::forward<Args>(args)...))
    {
    }
};

/// The system's words for an error number.
std::string error_text(int number = errno);

/// Tells the user, on stderr, of something that does not stop the command.
void warn(std::string_view message);

} // namespace cctrace
