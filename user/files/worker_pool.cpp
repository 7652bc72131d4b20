// SPDX-License-Identifier: GPL-2.0-only
#include "files/worker_pool.hpp"

#include <algorithm>

namespace cctrace {
namespace {

using namespace std::chrono_literals;
using jobs::Job;

/// Other files wait this long for a busy process before they get one of their own.
constexpr auto takeover_time = 100ms;
/// A job that is this old no longer counts among the few that a file system has at one time.
constexpr auto stuck_time = 2s;
/// A process that has used no CPU for this long is waiting for something that may never come.
constexpr auto stall_time = 5s;
constexpr auto most_cpu_for_a_job = 30s;
/// Of a process without jobs, and of what it has read of a file.
constexpr auto idle_life = 30s;

constexpr std::size_t most_at_once = 4;
constexpr std::size_t most_for_a_file_system = 16;
constexpr std::size_t most_workers = 128;

} // namespace

WorkerPool::WorkerPool(const Device& device, Spawner& spawner, int niceness)
    : device_(device), spawner_(spawner), niceness_(niceness)
{
}

void WorkerPool::submit(Job job, Done done)
{
    const auto [entry, is_new] = queues_.try_emplace(job.file());
    Queue& queue = entry->second;
    if (is_new) {
        CodeFile file = device_.locate(job.file());
        queue.rights = std::move(file.rights);
        queue.file_system = file.file_system;
        turns_.push_back(job.file());
    }
    queue.tasks.push_back({std::move(job), std::move(done)});
}

void WorkerPool::forget(std::uint32_t file, std::function<void()> done)
{
    Job job;
    job.set_file(file);
    submit(job, [this, file, done = std::move(done)](const jobs::Answer&, UniqueFd) {
        for (Worker& worker : workers_) {
            if (worker.open_files.erase(file) != 0)
                worker.to_forget.insert(file);
            if (!worker.file)
                attend(worker);
        }
        if (done)
            done();
    });
}

/// Or a busy process would come to hold the symbols of every file that is mapped anywhere.
void WorkerPool::close_unused_files()
{
    if (now_ < next_sweep_)
        return;
    next_sweep_ = now_ + 1s;
    for (Worker& worker : workers_) {
        for (const auto& [file, last_use] : worker.open_files) {
            if (now_ - last_use > idle_life && !queues_.contains(file))
                worker.to_forget.insert(file);
        }
        for (const std::uint32_t file : worker.to_forget)
            worker.open_files.erase(file);
    }
}

void WorkerPool::complete(std::uint32_t file, const jobs::Answer& answer, UniqueFd fd)
{
    Queue& queue = queues_.at(file);
    const Done done = std::move(queue.tasks.front().done);
    queue.tasks.pop_front();
    if (queue.tasks.empty())
        queues_.erase(file);
    else
        turns_.push_back(file);
    done(answer, std::move(fd));
}

void WorkerPool::fail(std::uint32_t file, int error)
{
    jobs::Answer answer;
    answer.set_error(error);
    complete(file, answer);
}

void WorkerPool::check_progress(Worker& worker)
{
    if (now_ - worker.since < takeover_time)
        return;
    const auto cpu = worker.process.cpu_time();
    if (worker.cpu_at_start < 0ns)
        worker.cpu_at_start = cpu;
    if (std::exchange(worker.cpu, cpu) != cpu)
        worker.last_moved = now_;

    const bool stalled = impatient_ && now_ - worker.last_moved > stall_time;
    if (!stalled && cpu - worker.cpu_at_start < most_cpu_for_a_job)
        return;
    if (stalled && worker.file_system != 0)
        stalled_systems_.insert(worker.file_system);
    worker.killed = true;
    worker.process.kill();
    fail(*std::exchange(worker.file, {}), ETIMEDOUT);
}

void WorkerPool::attend(Worker& worker)
{
    Channel& channel = worker.process.channel();
    if (worker.killed)
        return;
    if (!worker.file) {
        for (Job job; const std::uint32_t file : std::exchange(worker.to_forget, {})) {
            job.set_file(file);
            channel.send(job.SerializeAsString());
        }
        return;
    }

    auto message = channel.try_receive();
    if (!message && !channel.closed())
        return check_progress(worker);
    const std::uint32_t file = *std::exchange(worker.file, {});
    worker.since = now_;
    if (jobs::Answer answer; message && answer.ParseFromString(message->bytes)) {
        attend(worker);
        return complete(file, answer,
                        message->fds.empty() ? UniqueFd() : std::move(message->fds[0]));
    }
    worker.killed = true;
    worker.process.kill();
    fail(file, EPIPE);
}

WorkerPool::Worker* WorkerPool::add_worker(std::uint32_t file, const Rights& rights)
{
    std::optional<Helper> process = spawner_.spawn();
    if (!process)
        return nullptr;
    jobs::Setup setup;
    setup.set_uid(rights.uid);
    setup.set_gid(rights.gid);
    setup.mutable_groups()->Add(rights.groups.begin(), rights.groups.end());
    setup.set_niceness(niceness_);
    const UniqueFd user_ns = rights.user_ns != 0 ? device_.open_user_ns(file) : UniqueFd();
    process->channel().send(setup.SerializeAsString(), {user_ns.get()});
    Worker& worker = workers_.emplace_back(Worker{*std::move(process), rights});
    worker.since = now_;
    return &worker;
}

WorkerPool::Worker* WorkerPool::choose_worker(std::uint32_t file, const Queue& queue)
{
    Worker* idle = nullptr;
    bool one_is_about_to_finish = false;
    std::size_t on_system = 0;
    std::size_t at_work = 0;
    for (Worker& worker : workers_) {
        const bool busy = worker.file || worker.killed;
        if (busy && worker.file_system == queue.file_system) {
            ++on_system;
            at_work += now_ - worker.since < stuck_time ? 1 : 0;
        }
        if (worker.rights != queue.rights)
            continue;
        // The oldest that has the file, so that one which only stood in for it comes to rest.
        if (!busy && (idle == nullptr ||
                      (worker.open_files.contains(file) && !idle->open_files.contains(file))))
            idle = &worker;
        one_is_about_to_finish |= worker.file && now_ - worker.since < takeover_time;
    }
    if (on_system >= most_for_a_file_system || at_work >= most_at_once)
        return nullptr;
    if (idle != nullptr || one_is_about_to_finish)
        return idle;

    // Each user has processes of its own, so with many users the idle ones must make room.
    const auto spare =
        std::ranges::find_if(workers_, [](auto& one) { return !one.file && !one.killed; });
    if (workers_.size() >= most_workers && spare != workers_.end())
        workers_.erase(spare);
    return workers_.size() < most_workers ? add_worker(file, queue.rights) : nullptr;
}

bool WorkerPool::dispatch(std::uint32_t file, Queue& queue)
{
    const auto fails = [&](int error) {
        fail(file, error);
        return true;
    };
    Job& job = queue.tasks.front().job;
    if (job.kind() == Job::FORGET)
        return fails(0);
    if (stalled_systems_.contains(queue.file_system))
        return fails(ETIMEDOUT);

    Worker* const worker = choose_worker(file, queue);
    if (worker == nullptr) {
        if (std::ranges::none_of(workers_, [](auto& one) { return one.file.has_value(); }))
            return fails(EAGAIN);
        turns_.push_back(file);
        return false;
    }

    const CodeFile code = file != 0 ? device_.locate(file) : CodeFile();
    job.set_vdso(code.kind == FileKind::vdso);
    if (file != 0) {
        if (!code.fd && !job.vdso())
            return fails(ENOENT);
        job.set_path(code.kind == FileKind::jit ? code.perf_map : code.path);
    }
    const UniqueFd dump = code.jit_dump != 0 ? device_.locate(code.jit_dump).fd : UniqueFd();
    worker->process.channel().send(job.SerializeAsString(), {code.fd.get(), dump.get()});
    worker->open_files[file] = now_;
    worker->file = file;
    worker->file_system = queue.file_system;
    worker->since = worker->last_moved = now_;
    worker->cpu_at_start = -1ns;
    return false;
}

void WorkerPool::step()
{
    now_ = Clock::now();
    close_unused_files();
    for (Worker& worker : workers_)
        attend(worker);
    workers_.remove_if([&](const Worker& worker) {
        return !worker.file &&
               (worker.process.has_ended() || (!worker.killed && now_ - worker.since > idle_life));
    });

    // What fails or needs no process makes way for the file's next job at once.
    for (bool moved = true; std::exchange(moved, false);) {
        for (const std::uint32_t file : std::exchange(turns_, {}))
            moved |= dispatch(file, queues_.at(file));
    }
}

int WorkerPool::prepare_poll(std::vector<pollfd>& sources)
{
    for (Worker& worker : workers_) {
        if (worker.file)
            sources.push_back({worker.process.channel().fd(), POLLIN, 0});
    }
    const std::chrono::milliseconds wait = idle()           ? idle_life
                                           : turns_.empty() ? 500ms
                                                            : takeover_time / 2;
    return workers_.empty() && idle() ? -1 : static_cast<int>(wait.count());
}

std::string WorkerPool::slowest_file() const
{
    const Worker* slowest = nullptr;
    for (const Worker& worker : workers_) {
        if (worker.file && (slowest == nullptr || worker.since < slowest->since))
            slowest = &worker;
    }
    return slowest == nullptr ? "" : queues_.at(*slowest->file).tasks.front().job.path();
}

} // namespace cctrace
