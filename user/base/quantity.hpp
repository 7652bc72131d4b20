// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>

namespace cctrace {

// `option` is for the message of the Error that these throw.

/// "4096", "64K", "1.5MiB", "2G": bytes, in powers of 1,024.
std::uint64_t parse_size(std::string_view option, std::string_view text);

/// "10us", "1.5ms", "2s", "5m", "1h". A bare number counts `unit`s.
std::chrono::nanoseconds parse_time(std::string_view option, std::string_view text,
                                    std::chrono::nanoseconds unit);

} // namespace cctrace
