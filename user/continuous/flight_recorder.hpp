// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "continuous/trigger_limit.hpp"
#include "continuous/written_files.hpp"
#include "record/segment_sink.hpp"

#include <deque>
#include <future>

namespace cctrace {

/// Keeps the latest segments, and writes them to a file at a trigger event, a span or SIGUSR2.
class FlightRecorder final : public SegmentSink {
public:
    /// SIGUSR2 must be blocked.
    FlightRecorder(Destination& destination, std::chrono::nanoseconds past, bool quiet);

    /// The length of segments that suits such a past.
    static std::chrono::nanoseconds segment_length(std::chrono::nanoseconds past);

    std::string label() override;
    void notice(const Sample& sample, const Event& event) override;
    std::vector<int> sources() override { return {signals_.get(), triggered_.fd()}; }
    Nanoseconds attend(Nanoseconds now) override;
    void take(const SharedSegment& segment) override;
    std::string finish() override;

private:
    /// The triggers that the drain thread has seen since they were last taken.
    struct Seen {
        std::optional<Trigger> first;
        std::uint64_t count = 0;
    };

    struct Dump {
        std::vector<Trigger> triggers;
        std::uint64_t more = 0; ///< triggers that it covers and does not mark
        Nanoseconds due = 0;
    };

    void take_triggers(Nanoseconds now);
    void add(const Trigger& trigger, std::uint64_t count, TriggerLimit& limit);
    void begin_writing(Dump dump);
    void collect_result();
    [[nodiscard]] bool is_writing() const;

    Destination& destination_;
    Nanoseconds past_;
    bool quiet_;
    UniqueFd signals_;
    Mailbox<Seen> seen_;
    Doorbell triggered_;

    std::deque<SharedSegment> segments_;
    std::uint64_t bytes_ = 0;
    TriggerLimit event_limit_;
    TriggerLimit signal_limit_;
    std::optional<Dump> pending_;
    std::uint64_t triggers_ = 0;
    std::uint64_t ignored_ = 0;
    std::uint64_t failures_ = 0;
    WrittenFiles files_;
    std::future<std::optional<std::string>> writing_; ///< gives the file's name
};

} // namespace cctrace
