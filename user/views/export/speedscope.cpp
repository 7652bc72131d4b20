// SPDX-License-Identifier: GPL-2.0-only
#include "views/export/export.hpp"

#include "base/text.hpp"
#include "profile/names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

// The file is streamed: as a tree of JSON values, its stacks would take ten times its size.

namespace cctrace {
namespace {

struct ThreadProfile {
    ThreadId thread = 0;
    std::uint64_t total = 0;
    std::map<NodeId, std::uint64_t> weights;
};

/// Heaviest first, since speedscope opens the first.
std::vector<ThreadProfile> split_by_thread(const Export& profile)
{
    std::vector<ThreadProfile> threads(profile.recording().threads().size());
    for (const Profile::Entry& entry : profile.entries()) {
        ThreadProfile& thread = threads[entry.thread];
        thread.thread = entry.thread;
        thread.total += entry.amount.weight;
        if (entry.amount.weight != 0)
            thread.weights[entry.node] += entry.amount.weight;
    }
    std::erase_if(threads, [](const ThreadProfile& thread) { return thread.total == 0; });
    std::ranges::stable_sort(threads, std::greater(), &ThreadProfile::total);
    return threads;
}

void write_frames(const Export& profile, OutputFile& output)
{
    const char* separator = "";
    for (const Frame& frame : profile.tree().frames()) {
        output.write(fmt::format("{}\n{{\"name\":{}", std::exchange(separator, ","),
                                 json_string(profile.tree().name_of(frame))));
        if (frame.file != no_text)
            output.write(",\"file\":" + json_string(profile.tree().text(frame.file)));
        output.write("}");
    }
}

void write_thread(const Export& profile, const ThreadProfile& stacks, OutputFile& output)
{
    const Thread& thread = profile.recording().threads()[stacks.thread];
    output.write(fmt::format(
        R"({{"type":"sampled","name":{},"unit":"{}","startValue":0,"endValue":{},"samples":[)",
        json_string(thread_name(thread)), profile.unit() == "count" ? "none" : profile.unit(),
        stacks.total));

    std::vector<std::uint64_t> weights;
    for (const auto& [node, weight] : stacks.weights) {
        output.write(fmt::format("{}\n[{}]", weights.empty() ? "" : ",",
                                 fmt::join(profile.tree().stack(node), ",")));
        weights.push_back(weight);
    }
    output.write(fmt::format("],\n\"weights\":[{}]}}", fmt::join(weights, ",")));
}

} // namespace

void write_speedscope(const Export& profile, OutputFile& output)
{
    output.write(fmt::format(R"({{"$schema":"https://www.speedscope.app/file-format-schema.json",)"
                             R"("exporter":"cctrace {}","name":{},"shared":{{"frames":[)",
                             CCTRACE_VERSION, json_string(profile.measure().name)));
    write_frames(profile, output);
    output.write("]},\n\"profiles\":[");
    const char* separator = "\n";
    for (const ThreadProfile& thread : split_by_thread(profile)) {
        output.write(std::exchange(separator, ",\n"));
        write_thread(profile, thread, output);
    }
    output.write("]}\n");
}

} // namespace cctrace
