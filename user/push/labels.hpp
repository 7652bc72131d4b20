// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace cctrace {

/// Values by name. They are escaped.
using Labels = std::map<std::string, std::string>;

/// From the KEY=VALUE of each --label. Throws Error for what Pyroscope would refuse.
Labels parse_labels(const std::vector<std::string>& words);

/// What /proc says of a process. Empty where it says nothing.
struct Process {
    std::string name;
    std::string cgroup;

    static Process find(std::uint32_t pid);
};

/// `process`, `service_name`, and if it has them `cgroup` and `container_id`.
Labels labels_of(const Process& process);

} // namespace cctrace
