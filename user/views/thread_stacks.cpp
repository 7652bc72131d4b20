// SPDX-License-Identifier: GPL-2.0-only
#include "views/thread_stacks.hpp"

#include "base/text.hpp"
#include "profile/display.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

namespace cctrace {
namespace {

struct Group {
    char state = '?';
    Chain chain;
    std::vector<Thread> threads;
};

std::string_view words_for(char state)
{
    switch (state) {
    case 'R':
        return "running";
    case 'S':
        return "sleeping";
    case 'D':
        return "uninterruptible";
    case 'T':
        return "stopped";
    case 't':
        return "stopped by a debugger";
    case 'I':
        return "idle";
    case 'P':
        return "parked";
    case 'Z':
    case 'X':
        return "exited";
    default:
        return "in an unknown state";
    }
}

/// By their first thread's id.
std::vector<Group> groups_of(const Recording& snapshot, std::uint32_t pid)
{
    std::multimap<std::uint32_t, Sample> by_tid;
    snapshot.for_each_sample([&](const Sample& sample) {
        if (const Thread& thread = snapshot.threads()[sample.thread]; thread.pid == pid)
            by_tid.emplace(thread.tid, sample);
    });

    std::vector<Group> groups;
    std::map<std::tuple<char, StackId, Ending, StackId, Ending>, std::size_t> index;
    for (const auto& [tid, sample] : by_tid) {
        const auto state = static_cast<char>(sample.period);
        const auto& [kernel, user] = sample.chain;
        const auto [entry, is_new] = index.try_emplace(
            {state, kernel.stack, kernel.ending, user.stack, user.ending}, groups.size());
        if (is_new)
            groups.push_back({state, sample.chain, {}});
        groups[entry->second].threads.push_back(snapshot.threads()[sample.thread]);
    }
    return groups;
}

/// "10 (main), 11 12 13 (worker)"
std::string list_of(const std::vector<Thread>& threads)
{
    std::string text;
    for (auto thread = threads.begin(); thread != threads.end(); ++thread) {
        text += fmt::format("{} ", thread->tid);
        const bool is_last = thread + 1 == threads.end();
        if (is_last || thread[1].comm != thread->comm)
            text += fmt::format("({}){}", escape(thread->comm), is_last ? "" : ", ");
    }
    return text;
}

std::string describe_location(const Recording& snapshot, LocationId id)
{
    const Location& location = snapshot.locations()[id];
    const File& file = snapshot.files()[location.file];
    std::string text;
    for (const DisplayFrame& frame : display_frames(snapshot, id, Parameters::hidden)) {
        text += "    " + frame.function;
        if (frame.inlined) {
            text += " (inlined)";
        } else if (file.kind == FileKind::python) {
            text += " (Python)";
        } else {
            text += fmt::format("+{:#x}{} ({})", location.address - snapshot.name(id).start,
                                location.guessed ? " [guessed]" : "",
                                file.kind == FileKind::kernel ? "[kernel]" : short_name(file));
        }
        if (!frame.source_file.empty())
            text += fmt::format(" at {}:{}", frame.source_file, frame.line);
        text += '\n';
    }
    return text;
}

std::string describe_half(const Recording& snapshot, const HalfChain& half)
{
    std::string text;
    for (const LocationId location : snapshot.frames(half.stack))
        text += describe_location(snapshot, location);
    if (!is_whole(half.ending))
        text += fmt::format("    {}\n", incomplete_name(half.ending));
    return text;
}

} // namespace

std::string describe_threads(const Recording& snapshot, std::uint32_t pid)
{
    std::size_t threads = 0;
    std::string paragraphs;
    for (const Group& group : groups_of(snapshot, pid)) {
        threads += group.threads.size();
        paragraphs += fmt::format(
            "\n{}, {}: {}\n{}{}", format_count(group.threads.size(), "thread"),
            words_for(group.state), list_of(group.threads),
            describe_half(snapshot, group.chain.kernel), describe_half(snapshot, group.chain.user));
    }
    return fmt::format("Process {}: {}\n{}", pid, format_count(threads, "thread"), paragraphs);
}

} // namespace cctrace
