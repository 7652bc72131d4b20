// SPDX-License-Identifier: GPL-2.0-only
#include "base/channel.hpp"

#include "base/error.hpp"

#include <sys/socket.h>

#include <array>
#include <cstring>

namespace cctrace {
namespace {

struct alignas(cmsghdr) Control : std::array<char, CMSG_SPACE(Channel::most_fds * sizeof(int))> {};

} // namespace

std::pair<Channel, Channel> Channel::make_pair()
{
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
        throw Error("cannot make a socket: {}", error_text());
    return {Channel(UniqueFd(ends[0])), Channel(UniqueFd(ends[1]))};
}

void Channel::send(std::string_view bytes, std::initializer_list<int> fds)
{
    std::vector<int> open(fds);
    std::erase_if(open, [](int fd) { return fd < 0; });
    auto size = static_cast<std::uint32_t>(bytes.size());
    std::array<iovec, 2> parts{{{&size, sizeof size}, {const_cast<char*>(bytes.data()), size}}};
    Control control{};
    msghdr header{};
    header.msg_iov = parts.data();
    header.msg_iovlen = parts.size();
    if (!open.empty()) {
        header.msg_control = control.data();
        header.msg_controllen = CMSG_SPACE(open.size() * sizeof(int));
        *CMSG_FIRSTHDR(&header) = {CMSG_LEN(open.size() * sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
        std::memcpy(CMSG_DATA(CMSG_FIRSTHDR(&header)), open.data(), open.size() * sizeof(int));
    }

    // A stop signal can cut a long message short.
    ssize_t sent = ::sendmsg(fd(), &header, MSG_NOSIGNAL) - static_cast<ssize_t>(sizeof size);
    while (sent >= 0 && (bytes.remove_prefix(sent), !bytes.empty()))
        sent = ::send(fd(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    closed_ |= sent < 0;
}

std::optional<Channel::Message> Channel::try_receive()
{
    return read(MSG_DONTWAIT);
}

bool Channel::read_some(int flags, void* to, std::size_t size)
{
    iovec part{to, size};
    Control control{};
    msghdr header{nullptr, 0, &part, 1, control.data(), control.size(), 0};
    const ssize_t count = ::recvmsg(fd(), &header, flags | MSG_CMSG_CLOEXEC);
    closed_ |= count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR);
    if (count <= 0)
        return false;
    got_ += count;
    if (const cmsghdr* rights = CMSG_FIRSTHDR(&header)) {
        std::array<int, most_fds> fds{};
        const std::size_t length = rights->cmsg_len - CMSG_LEN(0);
        std::memcpy(fds.data(), CMSG_DATA(rights), length);
        for (std::size_t i = 0; i < length / sizeof(int); ++i)
            next_.fds.emplace_back(fds.at(i));
    }
    closed_ |= next_.fds.size() > most_fds;
    return true;
}

std::optional<Channel::Message> Channel::read(int flags)
{
    while (got_ < sizeof size_) {
        if (closed_ ||
            !read_some(flags, reinterpret_cast<char*>(&size_) + got_, sizeof size_ - got_))
            return std::nullopt;
    }
    closed_ |= size_ > longest_message;
    next_.bytes.resize(closed_ ? 0 : size_);
    for (std::size_t done = 0; (done = got_ - sizeof size_) < size_;) {
        if (closed_ || !read_some(flags, &next_.bytes[done], size_ - done))
            return std::nullopt;
    }
    got_ = 0;
    return std::exchange(next_, {});
}

} // namespace cctrace
