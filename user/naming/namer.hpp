// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "files/table_server.hpp"
#include "naming/source_pass.hpp"

namespace cctrace {

/// Finds the names of locations, and the rules where chains stopped, from a thread of its own. So
/// draining never waits for it, and a recording that is cut short has its names. It also tells the
/// module when the client has finished with a file. Any thread may call its members.
class Namer {
public:
    Namer(const Device& device, Spawner& spawner, TableServer& tables, bool source_lines);

    void queue(SeenCode code);
    Findings take_findings() { return findings_.take(); }

    // The thread is idle once each of these is done.
    /// Names what was put off, and looks at perf maps now.
    void catch_up();
    /// Takes a last look at perf maps, and gives up on files that have stalled.
    void finish_names();
    void find_source_lines();

    PoolThread& thread() { return thread_; }
    [[nodiscard]] const SourcePass& source_pass() const { return lines_; }

private:
    void name(const SeenCode& code);
    void note_rules(FileId file, std::vector<LocationId> locations);
    void release(cctrace_file_release idle);
    void forget(const Forgotten& forgotten);
    void refresh(Occasion occasion);
    NameSource* source_for(FileId file);

    TableServer& tables_;
    bool wants_lines_;
    bool is_finished_ = false;
    FileId next_file_ = 0;
    LocationId next_location_ = 0;
    Mailbox<Findings> findings_;
    WorkerPool pool_;
    Naming naming_;
    SourcePass lines_{naming_};
    std::map<FileKind, std::unique_ptr<NameSource>> sources_;
    std::map<std::uint32_t, FileId> by_module_id_;
    PoolThread thread_;
};

} // namespace cctrace
