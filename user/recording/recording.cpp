// SPDX-License-Identifier: GPL-2.0-only
#include "recording/recording.hpp"

#include "base/file.hpp"
#include "base/text.hpp"
#include "recording/format/attributes.hpp"
#include "recording/format/loader.hpp"
#include "recording/format/sample_codec.hpp"
#include "recording/time_order.hpp"

#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cstdlib>

namespace cctrace {
namespace {

using FileStatus = struct stat;

constexpr std::size_t sorting_memory = 32 << 20;

UniqueFd open_input(const std::string& path)
{
    UniqueFd fd = path == "-" ? duplicate(STDIN_FILENO)
                              : UniqueFd(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (fd)
        return fd;
    const int number = errno;
    const char* advice = "";
    if (number == ENOENT)
        advice = "; make a recording with 'cctrace record', or give the path of one";
    if (number == EACCES)
        advice = "; only the user who made a recording may read it";
    throw Error("cannot open {}: {}{}", escape(path), error_text(number), advice);
}

FileStatus status_of(const UniqueFd& fd, const std::string& label)
{
    FileStatus status{};
    if (::fstat(fd.get(), &status) != 0)
        throw Error("cannot read {}: {}", label, error_text());
    return status;
}

/// Copies a stream to a nameless file, since samples are read more than once.
UniqueFd spool(const UniqueFd& stream, const std::string& label)
{
    UniqueFd copy = make_temporary_file();
    std::vector<char> block(64 << 10);
    for (std::size_t size = 0;;) {
        const ssize_t count = ::read(stream.get(), block.data(), block.size());
        if (count < 0)
            throw Error("cannot read {}: {}", label, error_text());
        if (count == 0 && copy)
            return copy;
        if (!copy || ::write(copy.get(), block.data(), count) != count)
            throw Error("cannot copy {} to a temporary file; set TMPDIR to a directory with room",
                        label);
        // An endless stream of something else must not fill the disk.
        if (size < block.size() && (size += count) >= block.size())
            format::ChunkReader(copy.get(), size, label).check_signature();
    }
}

} // namespace

struct Recording::State {
    [[nodiscard]] format::ChunkReader chunk_reader() const { return {fd.get(), size(), label}; }
    [[nodiscard]] std::uint64_t size() const { return status.st_size; }

    /// Runs `step`, and names the file if it turns out to be beyond reading.
    void reading(const auto& step) const
    {
        try {
            step();
        } catch (const format::Malformed& error) {
            throw Error("{} is not a valid recording: {}", label, error.what());
        } catch (const std::bad_alloc&) {
            throw Error("out of memory while reading {}; raise the memory limit", label);
        }
    }

    void visit_chunk(format::ChunkReader& chunks, std::size_t index,
                     const SampleVisitor& visit) const
    {
        reading([&] {
            format::SampleDecoder decoder(chunks.unpack(contents.sample_chunks[index]));
            // Resolving a sample misses the cache. In a batch, those misses overlap.
            std::array<Sample, 32> batch;
            for (std::size_t size = batch.size(); size == batch.size();) {
                for (size = 0; size < batch.size() && decoder.next(batch[size]);)
                    ++size;
                for (Sample& sample : std::span(batch).first(size))
                    contents.resolve(sample);
                for (const Sample& sample : std::span(batch).first(size))
                    visit(sample);
            }
        });
    }

    /// Opens the file again, locked and ready for one more chunk.
    [[nodiscard]] UniqueFd open_for_append() const
    {
        if (spooled || path == "-")
            throw Error("cannot add names to a stream; save the recording to a file first");
        UniqueFd output(::open(path.c_str(), O_WRONLY | O_APPEND | O_NONBLOCK | O_CLOEXEC));
        if (!output)
            throw Error("cannot write {}: {}; work on a copy of it", label, error_text());
        if (::flock(output.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
            throw Error("{} is still being written; try again afterwards", label);
        const FileStatus now = status_of(output, label);
        if (now.st_dev != status.st_dev || now.st_ino != status.st_ino ||
            now.st_size != status.st_size)
            throw Error("{} changed while it was being read; try again", label);
        drop_partial_chunks(output);
        return output;
    }

    void drop_partial_chunks(const UniqueFd& output) const
    {
        if (::ftruncate(output.get(), static_cast<off_t>(end_of_chunks)) != 0)
            throw Error("cannot write {}: {}", label, error_text());
    }

    std::string path;
    std::string label; ///< the path, for messages
    UniqueFd fd;
    bool spooled = false;
    FileStatus status{};
    format::Contents contents;
    std::uint64_t end_of_chunks = 0;
    std::uint32_t next_sequence = 0;
};

Recording::Recording(const std::string& path) : Recording(open_input(path), path) {}

Recording::Recording(UniqueFd input, const std::string& path)
    : state_(std::make_unique<State>()), all_(&state_->contents)
{
    State& state = *state_;
    state.path = path;
    state.label = path == "-" ? "the standard input" : escape(path);
    state.spooled = !S_ISREG(status_of(input, state.label).st_mode);
    state.fd = state.spooled ? spool(input, state.label) : std::move(input);
    state.status = status_of(state.fd, state.label);

    format::ChunkReader chunks = state.chunk_reader();
    chunks.check_signature();
    state.reading([&] { state.contents = format::load_contents(chunks, state.size()); });
    state.end_of_chunks = chunks.position();
    state.next_sequence = chunks.next_sequence();
}

Recording::Recording(Recording&&) noexcept = default;
Recording& Recording::operator=(Recording&&) noexcept = default;
Recording::~Recording() = default;

const std::string& Recording::path() const
{
    return state_->path;
}

const std::string& Recording::label() const
{
    return state_->label;
}

std::string_view Recording::rule(LocationId location) const
{
    const auto found = all_->rules.find(location);
    return found == all_->rules.end() ? std::string_view() : found->second;
}

std::vector<LocationId> Recording::frames(StackId stack) const
{
    std::vector<LocationId> frames;
    for (const auto nodes = stacks(); stack != empty_stack; stack = nodes[stack].callers)
        frames.push_back(nodes[stack].location);
    return frames;
}

Quality Recording::quality(const HalfChain& half) const
{
    const unsigned flags = state_->contents.stack_flags[half.stack];
    return quality_of(half.ending, (flags & format::Contents::guessed) != 0);
}

Quality Recording::quality(const Chain& chain) const
{
    return std::max(quality(chain.kernel), quality(chain.user));
}

void Recording::for_each_sample(const SampleVisitor& visit) const
{
    format::ChunkReader chunks = state_->chunk_reader();
    for (std::size_t index = 0; index < state_->contents.sample_chunks.size(); ++index)
        state_->visit_chunk(chunks, index, visit);
}

void Recording::for_each_sample_by_time(const SampleVisitor& visit) const
{
    format::ChunkReader chunks = state_->chunk_reader();
    const auto source = [&](std::size_t index, const SampleVisitor& gather) {
        state_->visit_chunk(chunks, index, gather);
    };
    visit_by_time(state_->contents.sample_chunks.size(), source, sorting_memory, visit);
}

Summary Recording::summary() const
{
    Summary summary = empty_summary();
    for_each_sample([&](const Sample& sample) { count(sample, summary); });
    return summary;
}

Summary Recording::empty_summary() const
{
    Summary summary{.progress = progress(), .file_size = state_->size()};
    for (const File& file : files()) {
        if (!file.note.empty())
            summary.notes.insert(file.note);
    }
    summary.notes.insert(header().notes.begin(), header().notes.end());
    for (const auto& [time, cause] : header().triggers)
        summary.notes.insert(fmt::format(
            "Triggered at {:.3f} s by {}.",
            static_cast<double>(TimeRange{progress().begin, time}.length()) / 1e9, cause));
    return summary;
}

void Recording::count(const Sample& sample, Summary& summary) const
{
    summary.add(sample.chain.kernel.ending, sample.chain.user.ending, quality(sample.chain));
    if (is_gone(sample.chain.user) && is_whole(sample.chain.kernel.ending))
        ++summary.exited;
}

void Recording::append_names(std::span<const NamedLocation> names) const
{
    if (names.empty())
        return;
    const UniqueFd output = state_->open_for_append();
    try {
        format::ChunkWriter chunks(output.get(), state_->next_sequence);
        format::Encoder records;
        format::Encoder attributes;
        for (const NamedLocation& named : names) {
            records(named.location, named.name);
            format::add_callee(attributes, named.location, named.name);
            if (records.size() >= format::usual_chunk_size || &named == &names.back()) {
                chunks.add(format::ChunkType::names, {records.bytes()});
                if (!attributes.empty())
                    chunks.add(format::ChunkType::attributes, {attributes.bytes()});
                attributes.clear();
                chunks.write();
                records.clear();
            }
        }
    } catch (...) {
        state_->drop_partial_chunks(output);
        throw;
    }
}

Recording Recording::of_bytes(std::string_view bytes, const std::string& name)
{
    UniqueFd memory(::memfd_create("recording", MFD_CLOEXEC));
    if (!memory || write_all(memory.get(), std::as_bytes(std::span(bytes))).error != 0)
        throw Error("cannot make a file in memory: {}", error_text());
    return {std::move(memory), name};
}

TimeRange time_range_of(const Recording& recording)
{
    const Progress& progress = recording.progress();
    if (progress.begin != 0 && !recording.damage().cut)
        return {progress.begin, progress.end};
    TimeRange seen{UINT64_MAX, progress.end};
    recording.for_each_sample([&](const Sample& sample) {
        const bool lasts = has_duration(recording.events()[sample.event].kind);
        seen = {std::min(seen.begin, sample.time),
                std::max(seen.end, sample.time + (lasts ? sample.period : 1))};
    });
    if (progress.begin != 0 || seen.begin == UINT64_MAX)
        seen.begin = progress.begin;
    return seen;
}

UniqueFd make_temporary_file()
{
    std::string name = fmt::format("{}/cctrace-XXXXXX", environment("TMPDIR", "/tmp"));
    UniqueFd file(::mkostemp(name.data(), O_CLOEXEC));
    if (file)
        ::unlink(name.c_str());
    return file;
}

bool is_recording(const std::string& path)
{
    return read_at(open_regular(path).get(), 0, format::magic.size()) == format::magic;
}

} // namespace cctrace
