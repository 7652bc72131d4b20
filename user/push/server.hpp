// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <string>

namespace cctrace {

/// Where profiles go, and how to be let in.
struct Endpoint {
    std::string url{};
    std::string credentials{}; ///< USER:PASSWORD, or a token, or empty
    std::string tenant{};
    std::string authorities{}; ///< a file of certificates to trust in place of the system's

    /// The address that takes pushes, from that of the server. Throws Error.
    static std::string push_url(std::string_view server);
    /// The one line of a file or a variable, without what an editor has put around it. Throws
    /// Error.
    static std::string parse_credentials(std::string_view text, std::string_view source);
};

/// A connection to Pyroscope or Alloy. For one thread at a time.
class Server {
public:
    struct Reply {
        enum class Outcome : std::uint8_t { taken, try_again, refused };

        Outcome outcome = Outcome::taken;
        std::string problem{}; ///< escaped
        std::chrono::seconds retry_after{};
    };

    /// Connects to nothing yet. Throws Error.
    explicit Server(const Endpoint& endpoint);
    ~Server();

    /// Gives up within a second once `cancelled` is set.
    Reply post(const std::string& body, const std::atomic<bool>& cancelled);

private:
    struct Connection;
    std::unique_ptr<Connection> connection_;
};

} // namespace cctrace
