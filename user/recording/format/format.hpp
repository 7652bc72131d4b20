// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "recording/model.hpp"

#include <concepts>
#include <string_view>
#include <type_traits>

// The constants and record layouts of Documentation/file-format.md. Nothing here may change
// within a version: new data goes into attributes, or into new types of chunk.

namespace cctrace::format {

constexpr std::string_view magic = "\211CCTRACE";
constexpr std::uint32_t version = 1;

/// A flush writes chunks in this order, but `samples` last, which puts every definition before its
/// uses.
enum class ChunkType : std::uint32_t {
    header,
    events,
    files,
    threads,
    locations,
    stacks,
    names,
    rules,
    results,
    thread_times,
    progress,
    samples,
    end,
    attributes,
    short_spans,
    growth,
    renames,
};
constexpr ChunkType last_chunk_type = ChunkType::renames;

/// What an attribute is about. Attributes are how records grow: a reader skips keys that it does
/// not know.
enum class Subject : std::uint32_t { recording, event, file, thread, location };

constexpr std::string_view machine_key = "machine";
constexpr std::string_view series_key = "series";
constexpr std::string_view trigger_key = "trigger";
constexpr std::string_view every_key = "every";
constexpr std::string_view note_key = "note";
constexpr std::string_view false_return_key = "false return";
constexpr std::string_view true_rule_key = "true rule";
constexpr std::string_view callee_key = "callee";
/// That of a recording without the attribute.
constexpr std::string_view first_machine = "x86_64";

constexpr std::size_t max_chunk_size = 64 << 20;
constexpr std::size_t max_string_size = 64 << 10;
constexpr std::size_t max_list_size = 256;
constexpr std::size_t max_stack_depth = 1 << 17;
constexpr std::uint64_t max_cookie = 0xffffffff;

/// The size at which the writer closes a chunk: the most that one corrupt byte costs.
constexpr std::size_t usual_chunk_size = 256 << 10;

template <typename T, typename Record>
concept Is = std::same_as<std::remove_const_t<T>, Record>;

// Each record's members in the order of the file. `io` is an Encoder or a Decoder.

void members(auto& io, Is<Header> auto& header)
{
    io(header.command_line, header.hostname, header.kernel_release, header.tool_version,
       header.unix_time, header.max_stack);
}

void members(auto& io, Is<Event> auto& event)
{
    io(event.name, event.kind, event.format);
}

void members(auto& io, Is<File> auto& file)
{
    io(file.kind, file.path, file.build_id, file.layout);
}

void members(auto& io, Is<Thread> auto& thread)
{
    io(thread.pid, thread.tid, thread.comm);
}

void members(auto& io, Is<Location> auto& location)
{
    io(location.file, location.address, location.exact, location.guessed);
}

void members(auto& io, Is<SourceFrame> auto& frame)
{
    io(frame.function, frame.file, frame.line);
}

void members(auto& io, Is<CodeName> auto& name)
{
    io(name.symbol, name.start, name.source);
}

void members(auto& io, Is<ThreadTimes> auto& times)
{
    io(times.thread, times.begin, times.end, times.running, times.runnable, times.sleeping,
       times.uninterruptible, times.paused, times.short_waits, times.short_wait_time);
}

void members(auto& io, Is<ShortSpans> auto& spans)
{
    io(spans.event, spans.thread, spans.count, spans.time, spans.longest);
}

void members(auto& io, Is<Growth> auto& growth)
{
    io(growth.site, growth.time, growth.gained, growth.lost);
}

void members(auto& io, Is<Progress> auto& progress)
{
    io(progress.begin, progress.end, progress.counters);
}

} // namespace cctrace::format
