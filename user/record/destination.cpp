// SPDX-License-Identifier: GPL-2.0-only
#include "record/destination.hpp"

#include "base/text.hpp"
#include "binary/bytes.hpp"
#include "record/output_path.hpp"
#include "recording/writer.hpp"
#include "session/device_thread.hpp"

#include <sys/resource.h>

namespace cctrace {
namespace {

/// A request is one of these letters, and for `write` the bytes. The reply to that is a Written; to
/// the others, a line with the file's label and then any warning, or an error without a label.
enum Request : char {
    open_request = 'o',
    write_request = 'w',
    commit_request = 'c',
    close_request = 'x'
};

void serve(const std::string& path, const std::optional<SudoUser>& owner, Channel& channel)
{
    // The thread that drains the rings waits for this process.
    ::setpriority(PRIO_PROCESS, 0, urgent_niceness);
    std::optional<OutputPath> output;
    while (const auto message = channel.receive()) {
        const char request = message->bytes.front();
        if (request == write_request) {
            const Written written =
                write_all(output->fd(), std::as_bytes(std::span(message->bytes)).subspan(1));
            channel.send({reinterpret_cast<const char*>(&written), sizeof written});
            continue;
        }
        try {
            if (request == open_request)
                mark_as_being_written(output.emplace(path, owner).fd());
            else if (request == commit_request)
                output->commit();
            else
                output.reset();
            channel.send(output ? output->label() + '\n' + std::exchange(output->warning, {}) : "");
        } catch (const Error& error) {
            channel.send(std::string("\n") + error.what());
        }
    }
}

} // namespace

Destination::Destination(const std::string& path, const std::optional<SudoUser>& owner)
    : helper_(Helper::start("cctrace-output", std::bind_front(serve, path, owner),
                            OutputPath::names_a_descriptor(path)))
{
    label_.post(
        [&](std::string& label) { label = path == "-" ? "the standard output" : escape(path); });
}

std::optional<std::string> Destination::call(std::string_view request, Watchdog::Time part)
{
    const std::scoped_lock lock(mutex_);
    Channel& channel = helper_.channel();
    if (watchdog_ == nullptr)
        return std::nullopt;
    channel.send(request);
    const auto what = [&] {
        return label() + " to take the recording; if it is a pipe, it needs a reader";
    };
    auto reply = watchdog_->wait(channel.fd(), part, what) ? channel.receive() : std::nullopt;
    if (reply)
        return std::move(reply->bytes);
    watchdog_ = nullptr;
    helper_.kill();
    return std::nullopt;
}

void Destination::take_news(std::string_view reply)
{
    const std::string_view name = reply.substr(0, reply.find('\n'));
    const std::string_view text = reply.substr(name.size() + 1);
    if (name.empty())
        throw Error("{}", text);
    label_.post([&](std::string& label) { label = name; });
    if (!text.empty())
        warn(text);
}

void Destination::open(const Watchdog& watchdog)
{
    watchdog_ = &watchdog;
    const auto reply = call(std::string{open_request}, Watchdog::at_once);
    if (!reply)
        throw Error("interrupted before {} could be opened", label());
    take_news(*reply);
}

Written Destination::write(std::span<const std::byte> bytes)
{
    std::string request{write_request};
    request.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    const auto reply = call(request, Watchdog::for_output);
    return reply ? value_at<Written>(*reply, 0) : Written{0, ECANCELED};
}

void Destination::commit()
{
    if (const auto reply = call(std::string{commit_request}, Watchdog::for_walks))
        take_news(*reply);
}

void Destination::close()
{
    call(std::string{close_request}, Watchdog::for_output);
    watchdog_ = nullptr;
}

} // namespace cctrace
