// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "continuous/written_files.hpp"
#include "record/segment_sink.hpp"

namespace cctrace {

/// Writes each segment to a numbered file, while it is being made.
class Rotation final : public SegmentSink {
public:
    explicit Rotation(Destination& destination) : destination_(destination) {}

    std::string label() override { return destination_.label(); }
    [[nodiscard]] bool wants_bytes() const override { return false; }
    Written write(std::uint64_t segment, std::span<const std::byte> bytes) override
    {
        return destination_.write(segment, bytes);
    }
    void take(const SharedSegment& segment) override
    {
        files_.add(destination_.finish(segment->number));
    }
    std::string finish() override { return files_.news(); }

private:
    Destination& destination_;
    WrittenFiles files_;
};

} // namespace cctrace
