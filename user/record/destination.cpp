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

/// A request is one of these letters, a file's key, and for `write` the bytes. The reply to that is
/// a Written, and to `finish` a path. To the others it is a line with the label and then any
/// warning, or an error without a label.
enum Request : char {
    open_request = 'o',
    write_request = 'w',
    finish_request = 'f',
    commit_request = 'c',
    close_request = 'x'
};
constexpr std::size_t head_size = 1 + sizeof(std::uint64_t);

std::string make_request(Request request, std::uint64_t key = 0)
{
    return std::string{request}.append(reinterpret_cast<const char*>(&key), sizeof key);
}

class Server {
public:
    Server(std::string path, const std::optional<SudoUser>& owner,
           const std::optional<Numbering>& numbered)
        : path_(std::move(path)), owner_(owner), keep_(numbered)
    {
    }

    std::string answer(std::string_view request)
    {
        const auto key = value_at<std::uint64_t>(request, 1);
        switch (request.front()) {
        case write_request: {
            const auto bytes = std::as_bytes(std::span(request.substr(head_size)));
            const Written written =
                files_ ? files_->write(key, bytes) : write_all(file_->fd(), bytes);
            return {reinterpret_cast<const char*>(&written), sizeof written};
        }
        case finish_request:
            return files_->finish(key);
        case open_request:
            if (keep_)
                files_.emplace(path_, owner_, *keep_);
            else
                mark_as_being_written(file_.emplace(path_, owner_).fd());
            return news();
        case commit_request:
            files_ ? files_->commit() : file_->commit();
            return news();
        default:
            file_.reset();
            files_.reset();
            return {};
        }
    }

private:
    std::string news()
    {
        return file_ ? file_->label() + '\n' + std::exchange(file_->warning, {})
                     : escape(path_) + ".*\n";
    }

    std::string path_;
    std::optional<SudoUser> owner_;
    std::optional<Numbering> keep_;
    std::optional<OutputPath> file_;
    std::optional<NumberedFiles> files_;
};

void serve(const std::string& path, const std::optional<SudoUser>& owner,
           const std::optional<Numbering>& numbered, Channel& channel)
{
    // The thread that drains the rings waits for this process.
    ::setpriority(PRIO_PROCESS, 0, urgent_niceness);
    Server server(path, owner, numbered);
    while (const auto message = channel.receive()) {
        try {
            channel.send(server.answer(message->bytes));
        } catch (const Error& error) {
            channel.send(std::string("\n") + error.what());
        }
    }
}

} // namespace

Destination::Destination(const std::string& path, const std::optional<SudoUser>& owner,
                         const std::optional<Numbering>& numbered)
    : helper_(Helper::start("cctrace-output", std::bind_front(serve, path, owner, numbered),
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
    const auto reply = call(make_request(open_request), Watchdog::at_once);
    if (!reply)
        throw Error("interrupted before {} could be opened", label());
    take_news(*reply);
}

Written Destination::write(std::uint64_t key, std::span<const std::byte> bytes)
{
    std::string request = make_request(write_request, key);
    request.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    const auto reply = call(request, Watchdog::for_output);
    return reply ? value_at<Written>(*reply, 0) : Written{0, ECANCELED};
}

std::string Destination::finish(std::uint64_t key)
{
    return escape(call(make_request(finish_request, key), Watchdog::for_output).value_or(""));
}

void Destination::commit()
{
    if (const auto reply = call(make_request(commit_request), Watchdog::for_walks))
        take_news(*reply);
}

void Destination::close()
{
    call(make_request(close_request), Watchdog::for_output);
    watchdog_ = nullptr;
}

} // namespace cctrace
