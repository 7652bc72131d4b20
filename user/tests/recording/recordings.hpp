// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "recording/recording.hpp"
#include "recording/writer.hpp"

#include <string>
#include <vector>

namespace cctrace::test {

/// A file without a name.
class MemoryFile {
public:
    explicit MemoryFile(std::string_view bytes = {});

    [[nodiscard]] UniqueFd open() const;
    [[nodiscard]] std::string path() const;
    [[nodiscard]] std::string bytes() const;

private:
    UniqueFd fd_;
};

Recording read(std::string_view bytes);

/// A half with its ids replaced by what they stand for.
struct PlainHalf {
    std::vector<std::string> frames;
    Ending ending = Ending::NONE;

    bool operator==(const PlainHalf&) const = default;
};

/// A sample with its ids replaced by what they stand for. `time` is unique.
struct PlainSample {
    Nanoseconds time = 0;
    std::string event;
    std::string comm;
    std::string details; ///< everything else, as text
    PlainHalf kernel;
    PlainHalf user;
    PlainHalf waker;

    bool operator==(const PlainSample&) const = default;
};

PlainSample plain(const Recording& recording, const Sample& sample);
std::vector<PlainSample> plain_samples(const Recording& recording);

/// A recording of all kinds of samples, and what a reader should find in it.
struct RandomRecording {
    /// Definitions come as they are first needed. There is a flush every `batch` samples.
    RandomRecording(unsigned seed, std::size_t count, std::size_t batch);

    std::string bytes;
    std::vector<PlainSample> samples;
    std::vector<std::size_t> flushes; ///< the size of the file after each batch
    Summary summary;                  ///< the writer's
};

} // namespace cctrace::test
