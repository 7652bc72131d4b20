// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "record/destination.hpp"
#include "record/pipeline.hpp"

namespace cctrace {

/// What becomes of a recording. It is for the main thread, and its members throw Error.
class Output {
public:
    virtual ~Output() = default;

    virtual Sink& sink() = 0;
    /// Where it goes, for a message.
    virtual std::string label() = 0;
    /// Events are being taken.
    virtual void start() {}

    /// Descriptors that become readable when attend() has work.
    virtual std::vector<int> sources() { return {}; }
    /// Called while recording goes on. Returns when to call it next, on the clock of `progress`.
    virtual Nanoseconds attend(Pipeline&, const Progress&) { return UINT64_MAX; }

    /// After the pipeline has stopped. Returns lines for the user.
    virtual std::string finish() = 0;
};

/// One file, which grows.
class SingleFile final : public Output {
public:
    SingleFile(Destination& destination, const Header& header);

    Sink& sink() override { return *writer_; }
    std::string label() override { return destination_.label(); }
    std::string finish() override;

private:
    Destination& destination_;
    std::unique_ptr<Sink> writer_;
};

} // namespace cctrace
