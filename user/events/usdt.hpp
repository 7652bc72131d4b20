// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "events/probe_arguments.hpp"

#include <cstdint>
#include <map>
#include <optional>

namespace cctrace {

/// One place of a USDT marker, as a uprobe needs it: by offsets in the file.
struct UsdtSite {
    std::uint64_t offset = 0;
    std::optional<std::uint64_t> semaphore;
    std::vector<ProbeArgument> arguments;
};

/// The sites of "PROVIDER:NAME", or of "NAME" alone. They have the marker's arguments as arg1 and
/// so on, and then `wanted`, in which $arg1 stands for the first of those. Throws Error.
std::vector<UsdtSite> usdt_sites(const std::string& path, const std::string& marker,
                                 const std::vector<ProbeArgument>& wanted);

/// The fields of each marker in a file, by "PROVIDER:NAME".
std::map<std::string, std::vector<std::string>> usdt_fields(const std::string& path);

} // namespace cctrace
