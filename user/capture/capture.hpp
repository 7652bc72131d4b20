// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "capture/control.hpp"
#include "capture/device_thread.hpp"
#include "capture/naming_thread.hpp"
#include "capture/table_server.hpp"
#include "capture/transcriber.hpp"

#include <optional>

namespace cctrace {

/// Carries a session's records into a recording, on three threads: one drains the rings, one
/// serves unwind tables, and one names code. Nothing slow stands in the way of the first two.
class Capture {
public:
    /// Starts the threads. It borrows all that it takes by reference.
    Capture(const Device& device, std::size_t ring_bytes, TableServer& tables, SharedWriter& writer,
            EventMap events);

    /// Ends the threads, and writes and names what is left in the rings of a stopped session.
    void finish();

    /// After finish(), every file and location of the recording.
    [[nodiscard]] const SeenCode& code() const { return namer_.code(); }

private:
    void drain();

    SharedWriter& writer_;
    std::vector<Ring> rings_;
    Transcriber transcriber_;
    Namer namer_;
    std::optional<NamingThread> naming_thread_;
    std::optional<DeviceThread> table_thread_;
    std::optional<DeviceThread> drain_thread_;
};

/// Lets this process open as many files as its hard limit allows.
void raise_descriptor_limit();

} // namespace cctrace
