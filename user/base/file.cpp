// SPDX-License-Identifier: GPL-2.0-only
#include "base/file.hpp"

#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <array>
#include <cerrno>

namespace cctrace {
namespace {

thread_local int read_error = 0;

} // namespace

UniqueFd reopen_if_regular(const UniqueFd& place)
{
    struct stat status{};
    if (!place || ::fstat(place.get(), &status) != 0 || !S_ISREG(status.st_mode))
        return {};
    // Going through the descriptor leaves no moment at which the file could be swapped.
    // O_NONBLOCK keeps the holder of a lease from making us wait.
    const std::string link = "/proc/self/fd/" + std::to_string(place.get());
    return UniqueFd(::open(link.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
}

UniqueFd open_regular(const std::string& path)
{
    return reopen_if_regular(UniqueFd(::open(path.c_str(), O_PATH | O_CLOEXEC)));
}

UniqueFd open_regular_in(int root, const std::string& path)
{
    open_how how{};
    how.flags = O_PATH | O_NOFOLLOW | O_CLOEXEC;
    how.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS;
    return reopen_if_regular(
        UniqueFd(static_cast<int>(::syscall(SYS_openat2, root, path.c_str(), &how, sizeof how))));
}

std::size_t read_at(int fd, std::uint64_t offset, void* to, std::size_t size)
{
    std::size_t done = 0;
    while (done < size) {
        const ssize_t count = ::pread(fd, static_cast<char*>(to) + done, size - done,
                                      static_cast<off_t>(offset + done));
        if (count > 0) {
            done += static_cast<std::size_t>(count);
        } else if (count == 0 || errno != EINTR) {
            // The last two only say that there is no file, or that an offset makes no sense.
            if (count < 0 && errno != EBADF && errno != EINVAL)
                read_error = errno;
            break;
        }
    }
    return done;
}

int take_read_error()
{
    return std::exchange(read_error, 0);
}

Written write_all(int fd, std::span<const std::byte> bytes)
{
    Written written;
    while (written.count < bytes.size() && written.error == 0) {
        const ssize_t count = ::write(fd, &bytes[written.count], bytes.size() - written.count);
        if (count > 0)
            written.count += count;
        else if (count == 0 || errno != EINTR)
            written.error = count == 0 ? ENOSPC : errno;
    }
    return written;
}

std::string read_at(int fd, std::uint64_t offset, std::size_t size)
{
    std::string bytes(size, '\0');
    bytes.resize(read_at(fd, offset, bytes.data(), size));
    return bytes;
}

FileStamp FileStamp::of(int fd)
{
    struct stat status{};
    if (::fstat(fd, &status) != 0)
        return {};
    return {static_cast<std::uint64_t>(status.st_size),
            static_cast<std::uint64_t>(status.st_mtim.tv_sec) * 1'000'000'000 +
                static_cast<std::uint64_t>(status.st_mtim.tv_nsec)};
}

std::optional<std::string> read_file(const std::string& path)
{
    const UniqueFd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file)
        return std::nullopt;
    std::string text;
    std::array<char, 4096> block;
    while (const ssize_t count = ::read(file.get(), block.data(), block.size())) {
        if (count > 0)
            text.append(block.data(), static_cast<std::size_t>(count));
        else if (errno != EINTR)
            return std::nullopt;
    }
    return text;
}

} // namespace cctrace
