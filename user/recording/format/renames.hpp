// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "recording/format/contents.hpp"

namespace cctrace::format {

/// The names that locations took later, when other generated code came to their address.
using Renames = std::map<LocationId, std::vector<LaterName>>;

/// Gives each of those names a location, and makes the stacks that samples need with them.
/// It borrows the contents, whose amendments must have been applied.
class Renamer {
public:
    Renamer(Renames renames, Contents& contents);

    /// Takes a resolved sample, and returns how much memory that took.
    std::uint64_t add(const Sample& sample);
    /// From now on the contents resolve samples to the new stacks.
    void finish() &&;

private:
    void add(StackId stack, Nanoseconds time);
    [[nodiscard]] LocationId location_at(LocationId location, Nanoseconds time) const;
    StackId node(StackId original, StackNode wanted);

    Contents& contents_;
    Contents::Renamed renamed_;
    std::map<LocationId, std::map<Nanoseconds, LocationId>> locations_;
    std::vector<bool> is_affected_; ///< by stack
    FlatMap<StackId> nodes_;
};

} // namespace cctrace::format
