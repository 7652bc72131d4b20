// SPDX-License-Identifier: GPL-2.0-only
// The input is what a helper process sends. Its messages must be those that its bytes spell.
#include "base/channel.hpp"
#include "binary/bytes.hpp"
#include "recording/name_codec.hpp"

#include <sys/socket.h>

#include <cstdlib>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size)
{
    using namespace cctrace;
    auto [ours, theirs] = Channel::make_pair();
    std::string_view unread(reinterpret_cast<const char*>(data), size);

    for (std::size_t sent = 0, part = 1; sent < size && !ours.closed(); part *= 3) {
        sent += ::send(theirs.fd(), data + sent, std::min(part, size - sent), 0);
        while (const auto message = ours.try_receive()) {
            const auto length = value_at<std::uint32_t>(unread, 0);
            if (message->bytes != unread.substr(sizeof length, length))
                std::abort();
            unread.remove_prefix(sizeof length + length);
            try {
                decode_names(message->bytes);
            } catch (const Error&) {
                // Most bytes are not names.
            }
        }
    }
    return 0;
}
