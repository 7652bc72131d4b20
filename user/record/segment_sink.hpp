// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "record/destination.hpp"
#include "recording/merge.hpp"

#include <memory>

namespace cctrace {

/// A stretch of a long recording, which is a recording of its own.
struct Segment {
    std::uint64_t number = 0; ///< from 1
    Header header;
    std::chrono::system_clock::time_point began;
    TimeRange range{};
    std::string bytes{}; ///< empty unless a sink wants them

    [[nodiscard]] Recording open() const { return Recording::of_bytes(bytes, "a segment"); }
};

using SharedSegment = std::shared_ptr<const Segment>;

/// Takes the segments of a long recording. The main thread calls it, unless a member says
/// otherwise.
class SegmentSink {
public:
    virtual ~SegmentSink() = default;

    /// For a message.
    virtual std::string label() = 0;
    [[nodiscard]] virtual bool wants_bytes() const { return true; }
    /// Events are being taken.
    virtual void start() {}

    // The thread that drains the rings calls these three.
    /// Gets each segment's bytes as they are made. Two segments can be open at once.
    virtual Written write(std::uint64_t /*segment*/, std::span<const std::byte> bytes)
    {
        return {bytes.size(), 0};
    }
    virtual void notice(const Thread&) {}
    virtual void notice(const Sample&, const Event&) {}

    /// Descriptors that become readable when attend() has work.
    virtual std::vector<int> sources() { return {}; }
    /// Returns a time at which the current segment should end, at the latest.
    virtual Nanoseconds attend(Nanoseconds /*now*/) { return UINT64_MAX; }

    /// The segment is whole. This must not take long.
    virtual void take(const SharedSegment& segment) = 0;
    /// After the last segment. Returns lines for the user, or throws Error.
    virtual std::string finish() = 0;
};

using SegmentSinks = std::vector<std::unique_ptr<SegmentSink>>;

/// How a recording is cut into segments, and who takes them.
struct SegmentPlan {
    std::optional<std::chrono::nanoseconds> length;
    std::uint64_t size = UINT64_MAX;
    /// Nothing if no file is ever written.
    std::optional<Numbering> files;
    /// They are blocked in every thread and helper, for a sink to take.
    std::vector<int> signals;
    std::function<SegmentSinks(Destination&, const Watchdog&)> make_sinks;
};

} // namespace cctrace
