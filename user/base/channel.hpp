// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/unique_fd.hpp"

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cctrace {

/// One end of a socket that carries messages and descriptors between two processes.
class Channel {
public:
    struct Message {
        std::string bytes;
        std::vector<UniqueFd> fds;
    };

    static constexpr std::size_t most_fds = 2;
    static constexpr std::size_t longest_message = 128 << 20;

    explicit Channel(UniqueFd socket) : socket_(std::move(socket)) {}
    /// Throws Error.
    static std::pair<Channel, Channel> make_pair();

    [[nodiscard]] int fd() const { return socket_.get(); }
    /// Whether the other end has gone, or has sent something that is no message.
    [[nodiscard]] bool closed() const { return closed_; }

    /// Blocks while the other end does not read. Negative descriptors are left out.
    void send(std::string_view bytes, std::initializer_list<int> fds = {});
    /// Waits for a message, and gives nothing only if the channel is closed.
    std::optional<Message> receive() { return read(0); }
    /// Gives nothing also if not all of a message is there yet.
    std::optional<Message> try_receive();

private:
    std::optional<Message> read(int flags);
    bool read_some(int flags, void* to, std::size_t size);

    UniqueFd socket_;
    bool closed_ = false;
    std::uint32_t size_ = 0;
    std::size_t got_ = 0; ///< of the size and then the bytes
    Message next_;
};

} // namespace cctrace
