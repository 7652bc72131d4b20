// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/helper.hpp"
#include "session/device.hpp"

#include <jobs.pb.h>

#include <deque>
#include <list>
#include <map>
#include <set>

namespace cctrace {

/// Has jobs on traced files done by processes with the rights of whoever mapped them. A file has
/// one job under way at a time, and if that is slow another process takes over the other files.
/// Nothing here blocks. For one thread.
class WorkerPool {
public:
    using Clock = std::chrono::steady_clock;
    /// Gets the answer, and any descriptor that came with it. It may submit more jobs.
    using Done = std::function<void(const jobs::Answer&, UniqueFd)>;

    WorkerPool(const Device& device, Spawner& spawner, int niceness);

    /// A file's jobs are done in their order. This fills in the path of one that the module has.
    void submit(jobs::Job job, Done done);
    /// Has every process close the file, and then calls `done`, once the file's jobs are over.
    void forget(std::uint32_t file, std::function<void()> done = {});

    /// From now on, jobs fail on a file system that has kept one waiting for a few seconds.
    void stop_waiting_for_stalls() { impatient_ = true; }

    /// Takes the answers that have come, and starts what it can.
    void step();
    /// Adds what should end a poll() before the next step, and returns the longest wait in ms.
    int prepare_poll(std::vector<pollfd>& sources);

    [[nodiscard]] bool idle() const { return queues_.empty(); }
    /// The path of the oldest job that is under way, or nothing.
    [[nodiscard]] std::string slowest_file() const;

private:
    struct Task {
        jobs::Job job;
        Done done;
    };
    /// The jobs of one file. The first is the one under way.
    struct Queue {
        std::deque<Task> tasks;
        Rights rights;
        std::uint32_t file_system = 0;
    };
    struct Worker {
        Helper process;
        Rights rights;
        std::map<std::uint32_t, Clock::time_point> open_files{}; ///< with their last use
        std::set<std::uint32_t> to_forget{};
        std::optional<std::uint32_t> file{}; ///< of the job under way
        std::uint32_t file_system = 0;       ///< likewise; also once it is killed
        bool killed = false;
        Clock::time_point since{};      ///< when it got that job, or became idle
        Clock::time_point last_moved{}; ///< when its CPU time was last seen to grow
        std::chrono::nanoseconds cpu_at_start{};
        std::chrono::nanoseconds cpu{};
    };

    void attend(Worker& worker);
    void close_unused_files();
    void check_progress(Worker& worker);
    /// Returns whether the job is over already.
    bool dispatch(std::uint32_t file, Queue& queue);
    Worker* choose_worker(std::uint32_t file, const Queue& queue);
    Worker* add_worker(std::uint32_t file, const Rights& rights);
    void complete(std::uint32_t file, const jobs::Answer& answer, UniqueFd fd = {});
    void fail(std::uint32_t file, int error);

    const Device& device_;
    Spawner& spawner_;
    int niceness_;
    bool impatient_ = false;
    Clock::time_point now_;
    Clock::time_point next_sweep_;
    std::map<std::uint32_t, Queue> queues_;
    std::deque<std::uint32_t> turns_; ///< the files that wait for a process
    std::list<Worker> workers_;
    std::set<std::uint32_t> stalled_systems_;
};

} // namespace cctrace
