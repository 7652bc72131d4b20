// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "recording/model.hpp"

#include <iterator>
#include <vector>

namespace cctrace {

struct SeenFile {
    std::uint32_t module_id = 0; ///< for Device::open_file(); kernel files have none
    File file;
};

struct SeenLocation {
    std::uint64_t frame = 0; ///< as the module wrote it
    Location location;
};

/// What has been added to a recording and needs names, in the order of the ids.
struct SeenCode {
    std::vector<SeenFile> files;
    std::vector<SeenLocation> locations;
    std::vector<LocationId> stopping_points;

    [[nodiscard]] bool empty() const
    {
        return files.empty() && locations.empty() && stopping_points.empty();
    }

    void append(const SeenCode& later)
    {
        const auto extend = [](auto& to, const auto& from) {
            to.insert(to.end(), from.begin(), from.end());
        };
        extend(files, later.files);
        extend(locations, later.locations);
        extend(stopping_points, later.stopping_points);
    }
};

} // namespace cctrace
