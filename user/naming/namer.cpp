// SPDX-License-Identifier: GPL-2.0-only
#include "naming/namer.hpp"

#include "session/table_server.hpp"

#include <pthread.h>

namespace cctrace {

/// The part that lives on the thread.
class Namer::Worker {
public:
    Worker(const Device& device, SeenCode& code, Mailbox<std::vector<Findings>>& out)
        : device_(device), code_(code), out_(out)
    {
    }

    void name(const SeenCode& code)
    {
        const auto first = static_cast<LocationId>(code_.locations.size());
        code_.append(code);

        // File by file, so that each is opened once however many there are.
        struct Work {
            std::vector<LocationId> unnamed;
            std::vector<LocationId> stopping_points;
        };
        std::map<FileId, Work> by_file;
        for (LocationId id = first; id < code_.locations.size(); ++id)
            by_file[code_.locations[id].location.file].unnamed.push_back(id);
        for (const LocationId id : code.stopping_points)
            by_file[code_.locations[id].location.file].stopping_points.push_back(id);

        for (const auto& [file, work] : by_file) {
            const FileKind kind = code_.files[file].file.kind;
            auto& source = sources_[kind];
            if (!source)
                source = make_name_source(kind, device_);
            if (source && !work.unnamed.empty())
                publish([&, file = file, &work = work](Findings& found) {
                    source->name(code_, file, work.unnamed, found);
                });
            if (is_elf(kind) && !work.stopping_points.empty())
                publish([&, file = file, &work = work](Findings& found) {
                    note_rules(file, work.stopping_points, found);
                });
        }
    }

    void refresh(bool last)
    {
        for (const auto& source : sources_) {
            if (source.second)
                publish([&](Findings& found) { source.second->refresh(code_, last, found); });
        }
    }

private:
    void publish(const std::function<void(Findings&)>& find)
    {
        Findings found;
        try {
            find(found);
        } catch (const std::exception&) {
            // A file that cannot be understood goes without names; the others get theirs.
        }
        out_.post([&](auto& all) { all.push_back(std::move(found)); });
    }

    void note_rules(FileId file, const std::vector<LocationId>& locations, Findings& found)
    {
        CodeFile image = device_.open_file(code_.files[file].module_id);
        if (!image.fd)
            return;
        TableCompiler compiler = compiler_for(std::move(image));
        for (const LocationId id : locations)
            found.rules.emplace_back(id, compiler.describe(code_.locations[id].location.inside()));
    }

    const Device& device_;
    SeenCode& code_;
    Mailbox<std::vector<Findings>>& out_;
    std::map<FileKind, std::unique_ptr<NameSource>> sources_;
};

void Namer::queue(const SeenCode& code)
{
    if (code.empty())
        return;
    const std::scoped_lock lock(mutex_);
    queue_.append(code);
    changed_.notify_one();
}

SeenCode Namer::finish()
{
    {
        const std::scoped_lock lock(mutex_);
        stopping_ = true;
    }
    changed_.notify_one();
    if (thread_.joinable())
        thread_.join();
    return std::move(code_);
}

void Namer::run()
{
    constexpr std::chrono::milliseconds refresh_interval(500);

    ::pthread_setname_np(::pthread_self(), "cctrace-names");
    Worker worker(device_, code_, findings_);
    for (bool last = false; !last;) {
        std::unique_lock lock(mutex_);
        changed_.wait_for(lock, refresh_interval, [&] { return stopping_ || !queue_.empty(); });
        const SeenCode code = std::exchange(queue_, {});
        last = stopping_;
        lock.unlock();

        worker.name(code);
        worker.refresh(last);
    }
}

} // namespace cctrace
