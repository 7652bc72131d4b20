// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "recording/recording.hpp"
#include "recording/sink.hpp"

namespace cctrace {

/// One of several recordings that are to be read as one. It is open only while it is being copied.
struct Part {
    Header header;
    TimeRange range;
    std::function<Recording()> open;
};

/// Which threads to copy.
using ThreadTest = std::function<bool(const Thread&)>;

/// Copies the parts to a sink in the order given, and sets its progress. Between those of one
/// series it joins the waits that were split, and takes any time that they share only once.
void merge(std::span<const Part> parts, Sink& sink, const ThreadTest& wanted = {});

/// Several files as one recording, which is in a temporary file. Throws Error. `check` sees each.
Recording open_merged(std::span<const std::string> paths, const std::string& name,
                      const std::function<void(const Recording&)>& check);

} // namespace cctrace
