// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "naming/name_source.hpp"

#include <atomic>

namespace cctrace {

/// Finds the inlined functions and source lines of locations: at the end of a recording, or
/// earlier for a file that is about to go. For the naming thread, but for the two counts.
class SourcePass {
public:
    explicit SourcePass(Naming& naming) : naming_(naming) {}

    void add(FileId file, std::span<const LocationId> locations);
    /// Takes what only the file itself has. A separate debug file can still be found at the end.
    void leave(FileId file);
    /// Goes through the rest, one file at a time, since each takes much memory.
    void run();

    [[nodiscard]] std::size_t done() const { return done_; }
    [[nodiscard]] std::size_t total() const { return total_; }

private:
    struct Turn {
        FileId file;
        std::vector<LocationId> left;
        WorkerPool::Clock::time_point deadline;
    };

    void next_file();
    void next_batch(const std::shared_ptr<Turn>& turn);
    void post(Naming::Names names);

    Naming& naming_;
    std::map<FileId, std::set<LocationId>> lacking_;
    std::atomic<std::size_t> done_ = 0;
    std::atomic<std::size_t> total_ = 0;
};

} // namespace cctrace
