// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/unique_fd.hpp"

#include <cstdint>
#include <optional>
#include <string>

namespace cctrace {

/// Opens a regular file to read. Anything else gives an empty descriptor without being opened,
/// since opening a FIFO can block and opening a device can have effects.
UniqueFd open_regular(const std::string& path);

/// Likewise for a process whose root directory is `root`. The file itself may not be a link, and
/// no link on the way to it leads out of the root.
UniqueFd open_regular_in(int root, const std::string& path);

/// Up to `size` bytes; fewer at the end of the file or on an error.
std::string read_at(int fd, std::uint64_t offset, std::size_t size);
/// The same into a buffer. Returns how many.
std::size_t read_at(int fd, std::uint64_t offset, void* to, std::size_t size);

/// What tells one version of a file from the next.
struct FileStamp {
    std::uint64_t size = 0;
    std::uint64_t modified = 0; ///< in nanoseconds

    static FileStamp of(int fd);
    bool operator==(const FileStamp&) const = default;
};

/// All of a small, trusted file, such as one in /proc or /sys. Nothing, with errno set, on failure.
std::optional<std::string> read_file(const std::string& path);

} // namespace cctrace
