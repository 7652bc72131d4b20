// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "recording/sink.hpp"
#include "session/device.hpp"
#include "transcribe/seen_code.hpp"

#include <memory>

namespace cctrace {

/// What naming has learnt, on its way to the sink.
struct Findings {
    std::vector<std::pair<FileId, File>> files;
    std::vector<NamedLocation> names;
    std::vector<std::pair<LocationId, std::string>> rules;
    /// Frames at which other code now is, so that later samples need other locations.
    std::vector<std::uint64_t> retired;

    void write_to(Sink& sink) const;
};

/// Names one kind of code while a recording goes on. It reads no DWARF. For one thread at a time.
class NameSource {
public:
    virtual ~NameSource() = default;

    /// Names new locations of one file, and may add to what `code` says of that file.
    virtual void name(SeenCode& code, FileId file, std::span<const LocationId> locations,
                      Findings& findings) = 0;
    /// Called twice a second, for names that come later than their code.
    virtual void refresh(const SeenCode&, bool /*last*/, Findings&) {}
};

/// Null for a kind that has no names. It borrows the device.
std::unique_ptr<NameSource> make_name_source(FileKind kind, const Device& device);

} // namespace cctrace
