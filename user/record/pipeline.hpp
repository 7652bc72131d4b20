// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "naming/namer.hpp"
#include "session/device_thread.hpp"
#include "transcribe/transcriber.hpp"

#include <future>
#include <optional>

namespace cctrace {

/// Carries a session's records from the rings, through the transcriber and the namer, to a sink.
///
/// Its own thread drains the rings and alone touches the sink. It never waits for a traced file.
class Pipeline {
public:
    /// Starts the thread. It borrows all that it is given.
    Pipeline(const Device& device, std::size_t ring_bytes, Namer& namer, Sink& sink,
             EventMap events);

    /// Has the sink flushed soon, with this progress if there is any.
    void flush(const std::optional<Progress>& progress);
    /// Has its thread read all that is in the rings now, and then do some work, in which it may use
    /// the sink. It waits for that, and returns false if there has been a failure.
    bool call(const std::function<void(Transcriber&)>& work);
    /// Readable once there is a failure.
    [[nodiscard]] int failure_fd() const { return failed_.fd(); }

    /// Ends the thread, and writes what is left in the rings of a stopped session.
    void stop();
    /// After stop(): writes what the namer has found since.
    void write_findings();
    /// After stop(). The first failure ended all writing, so that the recording is readable.
    [[nodiscard]] const std::optional<std::string>& failure() const { return failure_; }

private:
    struct Flush {
        bool wanted = false;
        std::optional<Progress> progress;
    };

    using Call = std::packaged_task<bool()>;

    void serve();
    /// Runs a step unless there has been a failure, and returns whether there is none.
    bool attempt(const std::function<void()>& step);
    void drain();

    // The drain thread's, until it has ended.
    Sink& sink_;
    std::optional<std::string> failure_;
    std::vector<Ring> rings_;
    Transcriber transcriber_;

    Mailbox<Flush> flush_;
    Mailbox<Call> call_;
    Doorbell failed_;
    Namer& namer_;
    std::optional<DeviceThread> thread_;
};

/// Lets this process open as many files as its hard limit allows.
void raise_descriptor_limit();

} // namespace cctrace
