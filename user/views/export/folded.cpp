// SPDX-License-Identifier: GPL-2.0-only
#include "views/export/export.hpp"

#include "base/text.hpp"

#include <fmt/core.h>

#include <map>

namespace cctrace {
namespace {

/// Copies the stacks into `names`, where frames that read the same are the same.
/// Returns each node's counterpart.
std::vector<NodeId> merge_by_name(const Export& profile, CallTree& names)
{
    std::vector<FrameId> frames;
    for (const Frame& frame : profile.tree().frames())
        frames.push_back(names.add_frame(
            {.function = names.add_text(escape(profile.tree().name_of(frame), ";"))}));

    std::vector<NodeId> merged{root_node};
    for (const Node& node : profile.tree().nodes().subspan(1))
        merged.push_back(names.add_node(merged[node.parent], frames[node.frame]));
    return merged;
}

} // namespace

void write_folded(const Export& profile, OutputFile& output)
{
    CallTree names;
    const std::vector<NodeId> merged = merge_by_name(profile, names);

    std::map<std::string, std::map<NodeId, std::uint64_t>> weights; // by thread name
    for (const Profile::Entry& entry : profile.entries()) {
        if (entry.amount.weight != 0)
            weights[profile.recording().threads()[entry.thread].comm][merged[entry.node]] +=
                entry.amount.weight;
    }

    for (const auto& [comm, stacks] : weights) {
        const std::string root = comm.empty() ? "[unnamed]" : escape(comm, ";");
        for (const auto& [node, weight] : stacks) {
            output.write(root);
            for (const FrameId frame : names.stack(node)) {
                output.write(";");
                output.write(names.text(names.frames()[frame].function));
            }
            output.write(fmt::format(" {}\n", weight));
        }
    }
}

} // namespace cctrace
