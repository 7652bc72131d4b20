// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "files/pool_thread.hpp"

namespace cctrace {

/// Has the pieces of unwind tables compiled that a session needs, from a thread of its own. Walks
/// are waiting, so every request gets an answer, unless its file never does.
class TableServer {
public:
    TableServer(const Device& device, Spawner& spawner);

    /// Loads the tables of the vDSO, libc and the loader, which nearly every chain runs through.
    void preload_system();
    /// Loads a file's whole table, unless that has more than `most_pieces`.
    void preload(const std::string& path, std::size_t most_pieces);
    /// Closes a file.
    void forget(std::uint32_t file);

    PoolThread& thread() { return thread_; }

private:
    void serve();
    void preload(std::uint32_t file, std::size_t most_pieces);
    void load(cctrace_piece_id id);
    void add_runtime(std::uint32_t file, const jobs::Answer& answer);

    const Device& device_;
    WorkerPool pool_;
    std::set<std::pair<std::uint32_t, std::uint32_t>> under_way_;
    PoolThread thread_;
};

} // namespace cctrace
