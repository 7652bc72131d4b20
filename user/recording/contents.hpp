// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "recording/chunks.hpp"
#include "recording/recording.hpp"

#include <unordered_map>

namespace cctrace::format {

/// Everything in a recording but its samples, with stand-ins for what corrupt chunks held.
struct Contents {
    enum StackFlag : std::uint8_t {
        guessed = 1 << 0, ///< one of its frames is
        cut = 1 << 1,     ///< its outer frames are lost
        lost = 1 << 2,    ///< its innermost frame is lost, and so nothing is known of it
    };

    struct Result {
        StackId stack = empty_stack;
        Ending ending = Ending::RESULT_LOST;
    };

    /// Makes every id in a decoded sample valid, and puts in the results of deferred walks.
    void resolve(Sample& sample) const;

    Header header;
    Progress progress;
    std::vector<Event> events;
    std::vector<File> files;
    std::vector<Thread> threads;
    std::vector<Location> locations;
    std::vector<CodeName> names; ///< by location
    std::unordered_map<LocationId, std::string> rules;
    std::vector<StackNode> stacks;
    std::vector<std::uint8_t> stack_flags;
    std::vector<Result> results; ///< by cookie
    std::vector<ThreadTimes> thread_times;
    std::vector<Chunk> sample_chunks;
    Damage damage;
};

/// Reads a file to its end. Throws Malformed if that would take too much memory for its size.
Contents load_contents(ChunkReader& chunks, std::uint64_t file_size);

} // namespace cctrace::format
