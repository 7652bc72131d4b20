// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/mailbox.hpp"
#include "files/worker_pool.hpp"
#include "recording/sink.hpp"
#include "transcribe/seen_code.hpp"

namespace cctrace {

/// What naming has learnt, on its way to the sink.
struct Findings {
    std::vector<std::pair<FileId, File>> files;
    std::vector<NamedLocation> names;
    std::vector<std::pair<LocationId, LaterName>> renames;
    std::vector<std::pair<LocationId, std::string>> rules;
    std::vector<std::pair<LocationId, CodeVerdict>> verdicts;
    /// Frames at which other code now is, so that later samples need other locations.
    std::vector<std::uint64_t> retired;

    void write_to(Sink& sink) const;
};

/// What the sources of names share. All but `findings` is for the naming thread alone.
struct Naming {
    using Names = std::vector<NamedLocation>;

    /// Has a job done on some locations of a file, a batch at a time. `take` gets each batch's
    /// answer and names. It gets no names from a job that failed, or from a file that has changed.
    void ask(jobs::Job::Kind kind, FileId file, std::span<const LocationId> locations,
             const std::function<void(const jobs::Answer&, Names)>& take);

    const Device& device;
    WorkerPool& pool;
    Mailbox<Findings>& findings;
    std::unordered_map<FileId, SeenFile> files{};
    std::unordered_map<LocationId, SeenLocation> locations{};
    std::unordered_map<LocationId, CodeName> kernel_names{}; ///< which lead to their lines
};

/// The names in a worker's answer. It has another user's rights, so it is not trusted.
Naming::Names names_in(std::string_view bytes, std::span<const LocationId> locations);

/// Why names are wanted: half a second has passed, a segment ends, or the recording does.
enum class Occasion { routine, segment, last };

/// Names one kind of code while a recording goes on. It reads no DWARF, and never blocks.
class NameSource {
public:
    virtual ~NameSource() = default;

    /// Names new locations of one file, and may add to what is known of that file.
    virtual void name(FileId file, std::span<const LocationId> locations) = 0;
    /// For names that are put off, or come later than their code.
    virtual void refresh(Occasion) {}
    /// The module is about to let go of the file.
    virtual void leave(FileId) {}
    virtual void forget(FileId, LocationId) {}
};

} // namespace cctrace
