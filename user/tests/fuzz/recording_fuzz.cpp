// SPDX-License-Identifier: GPL-2.0-only
// The recording reader: whatever a file holds, it is refused or every id in it is valid.
//
// An input that begins with the signature is a file. Mutations hardly ever pass its checksums, so
// any other input is a list of chunks, each a type, a size and contents, which are packed here.

#include "recording/format/chunks.hpp"
#include "recording/merge.hpp"
#include "recording/writer.hpp"
#include "views/summary_text.hpp"

#include <sys/mman.h>

#include <cstdlib>

namespace cctrace {
namespace {

using format::ChunkType;

void require(bool condition)
{
    if (!condition)
        std::abort();
}

/// Gives the input something to refer to, which it would take long to make for itself.
void define_one_of_each(format::ChunkWriter& chunks)
{
    const auto add = [&](ChunkType type, const auto&... values) {
        format::Encoder record;
        record(values...);
        chunks.add(type, {record.bytes()});
    };
    add(ChunkType::events, 0U, Event{});
    add(ChunkType::threads, 0U, Thread{});
    add(ChunkType::files, 0U, File{});
    add(ChunkType::locations, 0U, Location{});
    add(ChunkType::stacks, 1U, 0U, 1U);
}

void pack(format::Bytes input, int fd)
{
    constexpr unsigned corrupt_bit = 0x80;

    format::ChunkWriter chunks(fd);
    if (input.size() % 4 != 0)
        define_one_of_each(chunks);
    while (input.size() >= 2) {
        const auto type = std::to_integer<unsigned>(input[0]);
        const auto size = std::min(std::to_integer<std::size_t>(input[1]), input.size() - 2);
        chunks.add(ChunkType{type % 16}, {input.subspan(2, size)});
        chunks.write();
        if ((type & corrupt_bit) != 0)
            require(::pwrite(fd, "\xff\0", 2, off_t(chunks.written()) - 2) == 2);
        input = input.subspan(2 + size);
    }
}

void check_half(const Recording& recording, const HalfChain& half)
{
    require(half.ending != Ending::DEFERRED && half.stack < recording.stacks().size());
}

void check(const Recording& recording)
{
    for (const Location& location : recording.locations())
        require(location.file < recording.files().size());
    for (StackId id = 1; id < recording.stacks().size(); ++id) {
        const auto [location, callers] = recording.stacks()[id];
        require(callers < id && location < recording.locations().size());
        require(recording.name(location).symbol.size() <= format::max_string_size);
    }
    for (const ThreadTimes& times : recording.thread_times())
        require(times.thread < recording.threads().size());

    Summary summary = recording.empty_summary();
    Nanoseconds last = 0;
    recording.for_each_sample_by_time([&](const Sample& sample) {
        require(std::exchange(last, sample.time) <= sample.time);
        require(sample.event < recording.events().size());
        require(std::max(sample.thread, sample.waker.thread) < recording.threads().size());
        for (const Chain& chain : {sample.chain, sample.waker.chain}) {
            check_half(recording, chain.kernel);
            check_half(recording, chain.user);
        }
        recording.count(sample, summary);
    });
    require(summary_text(summary) == summary_text(recording.summary()));
}

/// Reads a file twice over, as one recording.
void check_merged(const UniqueFd& file)
{
    const auto open = [&] { return Recording(duplicate(file.get()), "input"); };
    const Recording recording = open();
    const std::vector<Part> parts(2, {recording.header(), time_range_of(recording), open});
    UniqueFd merged(::memfd_create("merged", 0));
    Writer writer(duplicate(merged.get()), recording.header());
    merge(parts, writer);
    writer.finish();
    check(Recording(std::move(merged), "merged"));
}

} // namespace
} // namespace cctrace

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size)
{
    using namespace cctrace;

    UniqueFd file(::memfd_create("input", 0));
    if (std::string_view(data, size).starts_with(format::magic))
        require(::write(file.get(), data, size) == ssize_t(size));
    else
        pack(std::as_bytes(std::span(data, size)), file.get());
    try {
        check(Recording(duplicate(file.get()), "input"));
        check_merged(file);
    } catch (const Error&) {
    }
    return 0;
}
