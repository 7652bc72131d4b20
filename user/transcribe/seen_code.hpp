// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "recording/sink.hpp"

#include <vector>

namespace cctrace {

struct SeenFile {
    std::uint32_t module_id = 0; ///< for Device::locate(); 0 for the kernel's, and once it is gone
    File file;
    bool has_own_dwarf = false;
};

struct SeenLocation {
    std::uint64_t frame = 0; ///< as the module wrote it
    Location location;
};

/// What has been added to a recording and needs names, in the order of the ids.
struct SeenCode {
    std::vector<SeenFile> files;
    std::vector<SeenLocation> locations;
    std::vector<NamedLocation> kernel_names; ///< those that the module gave
    std::vector<LocationId> stopping_points;
    // What the module has said of files, after all the frames in them.
    std::vector<cctrace_file_release> idle_files;
    std::vector<std::uint32_t> gone_files;
    Forgotten forgotten;

    [[nodiscard]] bool empty() const
    {
        return files.empty() && locations.empty() && stopping_points.empty() &&
               idle_files.empty() && gone_files.empty() && forgotten.files.empty() &&
               forgotten.locations.empty();
    }
};

} // namespace cctrace
