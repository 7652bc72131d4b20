// SPDX-License-Identifier: GPL-2.0-only
#include "tests/support/recording_builder.hpp"

#include "base/error.hpp"

#include <cstdlib>

namespace cctrace {
namespace {

constexpr Nanoseconds millisecond = 1'000'000;
constexpr FileId program_file = 0;
constexpr FileId kernel_file = 1;

UniqueFd create(std::string& path_template)
{
    UniqueFd fd(::mkstemp(path_template.data()));
    if (!fd)
        throw Error("cannot create {}: {}", path_template, error_text());
    return fd;
}

} // namespace

RecordingBuilder::RecordingBuilder()
    : path_("/tmp/cctrace-test-XXXXXX"),
      writer_(create(path_), {"cctrace record -- app", "host", "6.1.0", "test", 0, 1024})
{
    writer_.add_event({"cpu-clock", EventKind::timer, {}});
    writer_.add_thread({100, 100, "app"});
    writer_.add_file({FileKind::elf, "/usr/bin/app", {}, {}});
    writer_.add_file({FileKind::kernel, "[kernel.kallsyms]", {}, {}});
    progress_.begin = progress_.end = 1000 * millisecond;
}

RecordingBuilder::~RecordingBuilder()
{
    ::unlink(path_.c_str());
}

LocationId RecordingBuilder::location(std::string_view frame, bool kernel)
{
    const auto [entry, added] = locations_.try_emplace({std::string(frame), kernel});
    if (added) {
        const bool guessed = frame.starts_with('?');
        const std::uint64_t start = (kernel ? 0xffffffff81000000 : 0) + 0x100 * locations_.size();
        entry->second = writer_.add_location(
            {kernel ? kernel_file : program_file, start + 0x10, false, guessed});
        writer_.name(entry->second, {std::string(frame.substr(guessed ? 1 : 0)), start, {}});
    }
    return entry->second;
}

HalfChain RecordingBuilder::half(std::string_view frames, bool kernel)
{
    std::vector<LocationId> stack;
    while (!frames.empty()) {
        const std::string_view frame = frames.substr(0, frames.find(';'));
        stack.insert(stack.begin(), location(frame, kernel));
        frames.remove_prefix(std::min(frame.size() + 1, frames.size()));
    }
    return {writer_.intern_stack(stack), stack.empty() ? Ending::NONE : Ending::COMPLETE};
}

Sample RecordingBuilder::sample(std::string_view user_frames, std::string_view kernel_frames)
{
    Sample sample;
    sample.time = progress_.end;
    sample.period = millisecond;
    sample.chain.user = half(user_frames, false);
    sample.chain.kernel = half(kernel_frames, true);
    progress_.end += millisecond;
    return sample;
}

void RecordingBuilder::add(const Sample& sample, unsigned times)
{
    for (; times != 0; --times)
        writer_.add_sample(sample);
}

Recording RecordingBuilder::finish()
{
    if (writer_.summary().progress.end == 0) {
        progress_.counters = writer_.summary().progress.counters;
        writer_.set_progress(progress_);
    }
    writer_.finish();
    return Recording(path_);
}

} // namespace cctrace
