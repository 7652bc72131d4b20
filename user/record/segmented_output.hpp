// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "record/output.hpp"
#include "record/segment_sink.hpp"
#include "recording/segmenter.hpp"
#include "session/control.hpp"

#include <deque>

namespace cctrace {

/// A recording as a series of segments. It sees to it that each is whole, and that neither the
/// client nor the module remembers what has gone.
class SegmentedOutput final : public Output, private Segmenter::Listener {
public:
    /// What it borrows of the session.
    struct Session {
        const Watchdog& watchdog;
        const Device& device;
        Control& control;
        Namer& namer;
    };

    SegmentedOutput(const SegmentPlan& plan, Destination& destination, Header header,
                    const Session& session);

    Sink& sink() override { return segmenter_; }
    std::string label() override;
    void start() override;
    std::vector<int> sources() override;
    Nanoseconds attend(Pipeline& pipeline, const Progress& progress) override;
    std::string finish() override;

private:
    WriteBytes open_segment(Header& header) override;
    void notice(const Thread& thread) override;
    void notice(const Sample& sample, const Event& event) override;
    Written write(Segment& segment, std::uint64_t& size, std::span<const std::byte> bytes);

    void cut(Pipeline& pipeline, const Progress& progress);
    void await_names(Pipeline& pipeline);
    void forget(Pipeline& pipeline);
    void hand_over(const TimeRange& range);
    void command(const std::function<void()>& command) const;

    const SegmentPlan& plan_;
    Session session_;
    SegmentSinks sinks_;
    bool keeps_bytes_;
    Doorbell too_large_;
    std::atomic<std::uint64_t> full_ = 0; ///< the last segment that has reached its size
    // The drain thread changes these two only while the main thread waits for it.
    std::uint64_t segments_ = 0;
    std::deque<std::shared_ptr<Segment>> open_;
    Nanoseconds begin_ = 0; ///< of the current segment
    Nanoseconds due_ = 0;
    Nanoseconds forgot_ = 0;
    Segmenter segmenter_;
};

} // namespace cctrace
