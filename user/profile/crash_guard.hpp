// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <cstddef>
#include <functional>
#include <span>

// Ways to hand untrusted input to a C library that trusts it.

namespace cctrace {

/// Runs `trial` in a child process, and tells whether it ended within a second of CPU time.
bool survives_in_child(const std::function<void()>& trial);

/// Runs `work`, and returns false if it divided by zero or read a bad address. It is then left
/// where it stood, so it must hold no lock and have no destructor to run.
bool survives_faults(const std::function<void()>& work);

/// Zeroed memory that is never freed. Reading on past its end faults.
std::span<std::byte> fenced_buffer(std::size_t size);

} // namespace cctrace
