// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/unique_fd.hpp"

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace cctrace {

/// What to tell tracefs, to make one event of a probe.
struct ProbeDefinition {
    std::string name; ///< as the user wrote it, without its arguments
    bool in_kernel = false;
    bool at_return = false;
    /// Each is a place, and what to fetch there. All give the same fields.
    std::vector<std::string> sites{};
    /// The sites may name the file by this descriptor.
    std::shared_ptr<UniqueFd> file{};
};

/// Whether `event` begins with kprobe:, kretprobe:, uprobe:, uretprobe: or usdt:.
bool is_probe(std::string_view event);

/// Only a USDT marker gives several: one for each set of types among its sites. Throws Error.
std::vector<ProbeDefinition> define_probe(const std::string& event);

/// The function that a kprobe or a uprobe names.
struct ProbedFunction {
    std::string name;
    std::string path{};       ///< of its file; empty for the kernel
    std::uint64_t offset = 0; ///< there
};

/// Throws Error.
ProbedFunction function_of(const std::string& event);

/// A name without a slash is looked for here, on PATH, and among the system's libraries.
/// Throws Error.
std::string locate_file(const std::string& file);

/// Where the system keeps its libraries.
std::vector<std::string> library_folders();

struct MarkerListing {
    std::string event;
    std::vector<std::string> fields;
};

/// The USDT markers of a file, each once. Throws Error if there is no such file.
std::vector<MarkerListing> list_markers(const std::string& file);

} // namespace cctrace
