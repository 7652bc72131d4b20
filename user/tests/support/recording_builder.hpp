// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "recording/recording.hpp"
#include "recording/writer.hpp"

#include <map>
#include <string>
#include <string_view>

namespace cctrace {

/// Makes a small recording in a temporary file, which it removes.
///
///     RecordingBuilder builder;
///     builder.add(builder.sample("_start;main;work"), 3);
///     builder.add(builder.sample("_start;main;read", "entry;vfs_read"));
///     Sample cut = builder.sample("deep;deeper");
///     cut.chain.user.ending = Ending::DEPTH_LIMIT;
///     builder.add(cut);
///     const Recording recording = builder.finish();
class RecordingBuilder {
public:
    RecordingBuilder();
    RecordingBuilder(const RecordingBuilder&) = delete;
    RecordingBuilder& operator=(const RecordingBuilder&) = delete;
    ~RecordingBuilder();

    /// A cpu-clock sample (event 0) of thread "app" 100/100 (thread 0), with a period of 1 ms, 1 ms
    /// later than the one before. Frames go outermost first, with ';' between them, and "?name" is
    /// guessed. A half with frames is COMPLETE, and one without is NONE.
    Sample sample(std::string_view user_frames, std::string_view kernel_frames = {});

    void add(const Sample& sample, unsigned times = 1);

    /// The location of a frame as sample() spells it, in /usr/bin/app or in the kernel.
    LocationId location(std::string_view frame, bool kernel = false);

    /// For everything else: more events and threads, source lines, counters.
    Writer& writer() { return writer_; }

    Recording finish();
    [[nodiscard]] const std::string& path() const { return path_; }

private:
    HalfChain half(std::string_view frames, bool kernel);

    std::string path_;
    Writer writer_;
    std::map<std::pair<std::string, bool>, LocationId> locations_;
    Progress progress_;
};

} // namespace cctrace
