// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "recording/model.hpp"

#include <string>
#include <string_view>

namespace cctrace {

/// A C++ or Rust name without its return type, and with "…" for its template arguments and
/// parameters. Any other text comes back as it is.
std::string shorten(std::string_view function);

/// The same without the brackets, and without what a compiler adds: "std::vector::push_back".
std::string bare_name(std::string_view function);

/// matches_glob() for a function, whose scopes, arguments and compiler's suffixes may be left out:
/// "push_back" and "vector::push_back" both match "std::vector<int>::push_back(int&&)".
bool matches_function(const std::string& pattern, const std::string& function);

/// "nginx 412/415", escaped.
std::string thread_name(const Thread& thread);

/// For each thread, the one that it is under its last name. Threads without an id stay apart.
std::vector<ThreadId> last_names(std::span<const Thread> threads);

bool is_c_library(std::string_view path);

} // namespace cctrace
