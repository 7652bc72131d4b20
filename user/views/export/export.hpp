// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "profile/profile.hpp"
#include "views/output_file.hpp"

#include <string>

namespace cctrace {

/// A profile in the units that other tools get. Every format writes the same entries and weights,
/// so their totals agree. It borrows the recording.
class Export {
public:
    /// `weight` is as for choose_measure(), but by default a sample weighs 1 unless it is a wait.
    Export(const Recording& recording, const Filter& filter, const std::string& weight,
           const Detail& detail);

    [[nodiscard]] const Recording& recording() const { return recording_; }
    [[nodiscard]] const CallTree& tree() const { return tree_; }
    [[nodiscard]] const Measure& measure() const { return measure_; }
    [[nodiscard]] std::span<const Profile::Entry> entries() const { return entries_; }

    /// "microseconds", "bytes" or "count".
    [[nodiscard]] std::string_view unit() const;

private:
    const Recording& recording_;
    Measure measure_;
    CallTree tree_;
    std::vector<Profile::Entry> entries_;
};

void write_folded(const Export& profile, OutputFile& output);
void write_pprof(const Export& profile, OutputFile& output);
void write_speedscope(const Export& profile, OutputFile& output);

} // namespace cctrace
