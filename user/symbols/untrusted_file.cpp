// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/untrusted_file.hpp"

#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <cerrno>

namespace cctrace {
namespace {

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

} // namespace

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

std::string read_at(int fd, std::uint64_t offset, std::size_t size)
{
    std::string bytes(size, '\0');
    std::size_t done = 0;
    while (done < size) {
        const ssize_t count =
            ::pread(fd, bytes.data() + done, size - done, static_cast<off_t>(offset + done));
        if (count > 0)
            done += static_cast<std::size_t>(count);
        else if (count == 0 || errno != EINTR)
            break;
    }
    bytes.resize(done);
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

} // namespace cctrace
