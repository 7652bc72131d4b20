// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "recording/model.hpp"
#include "symbols/elf_symbols.hpp"

#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace cctrace {

/// Gives a location of one file its name and its source.
class Describer {
public:
    using Function = std::function<CodeName(LocationId, const Location&)>;

    explicit Describer(Function function) : function_(std::move(function)) {}
    Describer(ElfSymbols symbols); // NOLINT: implicit, since nearly every file is of this kind

    CodeName operator()(LocationId id, const Location& location) const
    {
        return function_(id, location);
    }

private:
    Function function_;
};

/// Locations in one file, whose inlined functions and lines are wanted.
struct SourceQuery {
    std::string path;
    std::function<Describer()> open; ///< called in another process
    std::vector<std::pair<LocationId, Location>> locations;
};

/// Takes the answers, some at a time. Returns whether to go on.
using SourceReceiver = std::function<bool(std::span<const NamedLocation>)>;

/// Answers the queries, with a progress bar. The caller must be the only thread.
///
/// The DWARF is read in a child process, so that a file that crashes libdw costs only its own
/// answers, and so that a download can be abandoned: it returns false once `cancel_fd` is readable.
bool read_sources(std::span<const SourceQuery> queries, const SourceReceiver& receive,
                  int cancel_fd = -1);

} // namespace cctrace
