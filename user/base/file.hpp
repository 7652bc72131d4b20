// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/unique_fd.hpp"

#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace cctrace {

/// Opens a regular file to read. Anything else gives an empty descriptor without being opened,
/// since opening a FIFO can block and opening a device can have effects.
UniqueFd open_regular(const std::string& path);

/// Likewise for the file that a descriptor stands for; O_PATH will do.
UniqueFd reopen_if_regular(const UniqueFd& place);

/// Likewise for a process whose root directory is `root`. The file itself may not be a link, and
/// no link on the way to it leads out of the root.
UniqueFd open_regular_in(int root, const std::string& path);

/// Up to `size` bytes; fewer at the end of the file or on an error.
std::string read_at(int fd, std::uint64_t offset, std::size_t size);
/// The same into a buffer. Returns how many.
std::size_t read_at(int fd, std::uint64_t offset, void* to, std::size_t size);

/// The last error that read_at() met on this thread, or 0. A short file is no error.
int take_read_error();

struct Written {
    std::size_t count = 0;
    int error = 0; ///< why that is not all
};
Written write_all(int fd, std::span<const std::byte> bytes);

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
