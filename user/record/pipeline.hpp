// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "naming/namer.hpp"
#include "session/device_thread.hpp"
#include "session/table_server.hpp"
#include "transcribe/transcriber.hpp"

#include <optional>

namespace cctrace {

/// Carries a session's records from the rings, through the transcriber and the namer, to a sink.
///
/// It has three threads. The one that drains the rings alone touches the sink; one serves unwind
/// tables; and the namer has one. Nothing slow stands in the way of the first two.
class Pipeline {
public:
    /// What is left when the threads have ended.
    struct Result {
        std::unique_ptr<Sink> sink;
        SeenCode code; ///< every file and location that the sink has
        /// The first failure ended all writing, so that the recording is readable up to there.
        std::optional<std::string> failure;
    };

    /// Starts the threads. It borrows the device.
    Pipeline(const Device& device, std::size_t ring_bytes, TableServer tables,
             std::unique_ptr<Sink> sink, EventMap events);

    /// Has the sink flushed soon, with this progress if there is any.
    void flush(const std::optional<Progress>& progress);
    /// Readable once there is a failure.
    [[nodiscard]] int failure_fd() const { return failed_.fd(); }

    /// Ends the threads, and writes and names what is left in the rings of a stopped session.
    Result finish() &&;

private:
    struct Flush {
        bool wanted = false;
        std::optional<Progress> progress;
    };

    void drain();

    // The drain thread's, until it has ended.
    Result result_;
    std::vector<Ring> rings_;
    Transcriber transcriber_;
    // The table thread's.
    TableServer tables_;

    Mailbox<Flush> flush_;
    Doorbell failed_;
    Namer namer_;
    std::optional<DeviceThread> table_thread_;
    std::optional<DeviceThread> drain_thread_;
};

/// Lets this process open as many files as its hard limit allows.
void raise_descriptor_limit();

} // namespace cctrace
