// SPDX-License-Identifier: GPL-2.0-only
#include "push/server.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

#include <curl/curl.h>
#include <dlfcn.h>

#include <algorithm>
#include <array>

namespace cctrace {
namespace {

constexpr std::string_view push_path = "/push.v1.PusherService/Push";
constexpr long timeout_seconds = 20;
constexpr std::size_t longest_problem = 300;

/// libcurl is loaded on demand: it brings some thirty libraries that are slow to start.
template <typename Function>
Function* curl_function(const char* name)
{
    static void* const library = ::dlopen("libcurl.so.4", RTLD_LAZY);
    void* const function = library != nullptr ? ::dlsym(library, name) : nullptr;
    if (function == nullptr)
        throw Error("--push needs libcurl.so.4; install libcurl4");
    return reinterpret_cast<Function*>(function);
}
#define CURL_CALL(function) curl_function<decltype(function)>(#function)

std::size_t keep_beginning(char* bytes, std::size_t, std::size_t count, void* reply)
{
    auto& text = *static_cast<std::string*>(reply);
    text.append(bytes, std::min(count, longest_problem - text.size()));
    return count;
}

int is_cancelled(void* cancelled, curl_off_t, curl_off_t, curl_off_t, curl_off_t)
{
    return *static_cast<const std::atomic<bool>*>(cancelled) ? 1 : 0;
}

} // namespace

std::string Endpoint::push_url(std::string_view server)
{
    server = trim(server);
    const std::size_t host = server.find("://") + 3;
    const std::string scheme = lower_case(std::string(server.substr(0, host)));
    if ((scheme != "http://" && scheme != "https://") || server.size() == host ||
        server[host] == '/' || escape(server, " ?#") != server)
        throw Error("--push takes a server's address, such as http://localhost:4040, and not '{}'",
                    escape(server));
    if (server.substr(host, server.find('/', host) - host).find('@') != server.npos)
        throw Error("anyone can read a password in an address; give it with --push-credentials");
    server = server.substr(0, server.find_last_not_of('/') + 1);
    for (const std::string_view path : {push_path, std::string_view("/ingest")})
        server.remove_suffix(server.substr(host).ends_with(path) ? path.size() : 0);
    return std::string(server).append(push_path);
}

std::string Endpoint::parse_credentials(std::string_view text, std::string_view source)
{
    constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
    constexpr std::string_view bearer = "bearer ";
    text.remove_prefix(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
    text = trim(text, " \t\r\n");
    if (lower_case(std::string(text)).starts_with(bearer))
        text = trim(text.substr(bearer.size()));
    if (text.empty() || escape(text) != text)
        throw Error("{} must hold one line of UTF-8: USER:PASSWORD, or a token", escape(source));
    return std::string(text);
}

struct Server::Connection {
    Connection() = default;
    Connection(const Connection&) = delete;
    Connection& operator=(const Connection&) = delete;
    ~Connection()
    {
        CURL_CALL(curl_easy_cleanup)(handle);
        CURL_CALL(curl_slist_free_all)(headers);
    }

    void set(CURLoption option, auto value) const
    {
        if (const CURLcode code = CURL_CALL(curl_easy_setopt)(handle, option, value);
            code != CURLE_OK)
            throw Error("libcurl refuses an option: {}", CURL_CALL(curl_easy_strerror)(code));
    }
    void add_header(const std::string& line)
    {
        headers = CURL_CALL(curl_slist_append)(headers, line.c_str());
    }

    CURL* handle = CURL_CALL(curl_easy_init)();
    curl_slist* headers = nullptr;
    std::array<char, CURL_ERROR_SIZE> error{};
};

Server::Server(const Endpoint& endpoint) : connection_(std::make_unique<Connection>())
{
    Connection& curl = *connection_;
    curl.add_header("Content-Type: application/proto");
    curl.add_header("Connect-Protocol-Version: 1");
    curl.add_header("Expect:");
    if (!endpoint.tenant.empty())
        curl.add_header("X-Scope-OrgID: " + endpoint.tenant);
    if (endpoint.credentials.find(':') != std::string::npos)
        curl.set(CURLOPT_USERPWD, endpoint.credentials.c_str());
    else if (!endpoint.credentials.empty())
        curl.add_header("Authorization: Bearer " + endpoint.credentials);
    if (!endpoint.authorities.empty()) {
        curl.set(CURLOPT_CAINFO, endpoint.authorities.c_str());
        curl.set(CURLOPT_CAPATH, nullptr);
    }
    curl.set(CURLOPT_URL, endpoint.url.c_str());
    curl.set(CURLOPT_HTTPHEADER, curl.headers);
    curl.set(CURLOPT_USERAGENT, "cctrace/" CCTRACE_VERSION);
    curl.set(CURLOPT_NOSIGNAL, 1L);
    curl.set(CURLOPT_TIMEOUT, timeout_seconds);
    curl.set(CURLOPT_ERRORBUFFER, curl.error.data());
    curl.set(CURLOPT_WRITEFUNCTION, keep_beginning);
    curl.set(CURLOPT_XFERINFOFUNCTION, is_cancelled);
    curl.set(CURLOPT_NOPROGRESS, 0L);
}

Server::~Server() = default;

Server::Reply Server::post(const std::string& body, const std::atomic<bool>& cancelled)
{
    using Outcome = Reply::Outcome;
    Connection& curl = *connection_;
    std::string text;
    curl.set(CURLOPT_POSTFIELDS, body.data());
    curl.set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
    curl.set(CURLOPT_WRITEDATA, &text);
    curl.set(CURLOPT_XFERINFODATA, &cancelled);
    if (CURL_CALL(curl_easy_perform)(curl.handle) != CURLE_OK)
        return {Outcome::try_again, escape(curl.error.data())};

    long status = 0;
    curl_off_t retry_after = 0;
    CURL_CALL(curl_easy_getinfo)(curl.handle, CURLINFO_RESPONSE_CODE, &status);
    CURL_CALL(curl_easy_getinfo)(curl.handle, CURLINFO_RETRY_AFTER, &retry_after);
    if (status / 100 == 2)
        return {};
    // Connect's codes `resource_exhausted`, `unavailable` and `internal`, and a proxy's timeouts.
    const bool passes = status == 408 || status == 429 || (status >= 500 && status != 501);
    return {passes ? Outcome::try_again : Outcome::refused,
            fmt::format("HTTP {} {}", status, escape(trim(text, " \r\n"))),
            std::chrono::seconds(retry_after)};
}

} // namespace cctrace
