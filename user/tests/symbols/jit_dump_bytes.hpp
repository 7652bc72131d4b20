// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

// The parts of a jitdump file.

namespace cctrace::jit_dump {

template <typename... Values>
std::string bytes_of(Values... values)
{
    return (std::string(reinterpret_cast<const char*>(&values), sizeof values) + ...);
}

inline std::string header(std::uint32_t padding = 0, std::uint64_t flags = 0)
{
    return bytes_of(0x4a695444U, 1U, 40U, 62U, padding, 1U, 0ULL, flags);
}

inline std::string record(std::uint32_t type, std::uint64_t time, const std::string& body)
{
    return bytes_of(type, static_cast<std::uint32_t>(16 + body.size()), time) + body;
}

inline std::string load(std::uint64_t time, std::uint64_t start, std::uint64_t size,
                        const std::string& name, std::uint64_t index = 0)
{
    return record(0, time,
                  bytes_of(1U, 1U, start, start, size, index) + name + std::string(1 + size, '\0'));
}

inline std::string move(std::uint64_t time, std::uint64_t to, std::uint64_t size,
                        std::uint64_t index)
{
    return record(1, time, bytes_of(1U, 1U, to, 0ULL, to, size, index));
}

/// Each entry is an address, a line and a file.
inline std::string lines(std::uint64_t start,
                         const std::vector<std::tuple<std::uint64_t, int, std::string>>& entries)
{
    std::string body = bytes_of(start, entries.size());
    for (const auto& [address, line, file] : entries)
        body += bytes_of(address, line, 0) + file + '\0';
    return record(2, 0, body);
}

} // namespace cctrace::jit_dump
