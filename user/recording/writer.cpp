// SPDX-License-Identifier: GPL-2.0-only
#include "recording/writer.hpp"

#include "recording/format/sample_codec.hpp"
#include "recording/stack_tree.hpp"

#include <sys/file.h>

namespace cctrace {

using format::ChunkType;

struct Writer::State {
    /// A deferred walk. Until its result comes, the summary has its samples as RESULT_LOST.
    struct Walk {
        Ending ending = Ending::DEFERRED;
        Quality quality = Quality::incomplete;
        std::array<std::uint32_t, 3> waiting{}; ///< samples, by the quality of their kernel half
    };

    struct LocationFlags {
        bool guessed = false;
        bool stopping_point = false;
    };

    explicit State(UniqueFd fd) : output(std::move(fd)), chunks(output.get()) {}
    explicit State(WriteBytes write) : chunks(std::move(write)) {}

    format::Encoder& records(ChunkType type) { return pending[static_cast<std::size_t>(type)]; }

    template <typename... Values>
    void add(ChunkType type, const Values&... values)
    {
        records(type)(values...);
        if (records(type).size() >= format::usual_chunk_size)
            flush();
    }

    void flush()
    {
        for (std::uint32_t type = 0; type < pending.size(); ++type) {
            if (!pending[type].empty())
                chunks.add(ChunkType{type}, {pending[type].bytes()});
            pending[type].clear();
        }
        samples.move_to(chunks);
        chunks.write();
    }

    [[gnu::noinline]] StackId add_nodes(StackId stack, std::span<const LocationId> innermost_first)
    {
        format::Encoder& out = records(ChunkType::stacks);
        for (std::size_t index = innermost_first.size(); index-- != 0;) {
            const LocationId location = innermost_first[index];
            const StackId node = stacks.add(stack, location, locations.at(location).guessed);
            if (out.empty())
                out(node);
            out(location, node - stack);
            stack = node;
        }
        if (out.size() >= format::usual_chunk_size)
            flush();
        return stack;
    }

    [[nodiscard]] Quality quality(const HalfChain& half) const
    {
        return quality_of(half.ending, stacks.has_guessed_frame(half.stack));
    }

    Walk& walk(std::uint64_t cookie)
    {
        if (cookie > format::max_cookie)
            throw Error("the recording has reached its limit of deferred walks; record for less "
                        "time");
        if (cookie >= walks.size())
            walks.resize(cookie + 1);
        return walks[cookie];
    }

    void note_stop(const HalfChain& user)
    {
        if (!is_whole(user.ending) && user.stack != empty_stack) [[unlikely]]
            add_stopping_point(stacks.outermost(user.stack));
    }

    [[gnu::noinline]] void add_stopping_point(LocationId location)
    {
        if (!std::exchange(locations[location].stopping_point, true))
            stopping_points.push_back(location);
    }

    void count(const Chain& chain)
    {
        const Quality kernel = quality(chain.kernel);
        if (chain.user.ending != Ending::DEFERRED) {
            summary.add(chain.kernel.ending, chain.user.ending,
                        std::max(kernel, quality(chain.user)));
            note_stop(chain.user);
            return;
        }
        Walk& user = walk(chain.user.cookie);
        const bool waits = user.ending == Ending::DEFERRED;
        if (waits)
            ++user.waiting[static_cast<std::size_t>(kernel)];
        summary.add(chain.kernel.ending, waits ? Ending::RESULT_LOST : user.ending,
                    std::max(kernel, user.quality));
    }

    void recount(const Walk& resolved)
    {
        for (std::size_t kernel = 0; kernel < resolved.waiting.size(); ++kernel) {
            const std::uint32_t count = resolved.waiting[kernel];
            summary.user_endings[std::size_t(Ending::RESULT_LOST)] -= count;
            summary.user_endings[std::size_t(resolved.ending)] += count;
            summary.by_quality[std::size_t(Quality::incomplete)] -= count;
            summary.by_quality[std::max(kernel, std::size_t(resolved.quality))] += count;
        }
    }

    UniqueFd output;
    format::ChunkWriter chunks;
    std::array<format::Encoder, static_cast<std::size_t>(ChunkType::samples)> pending;
    format::SampleEncoder samples;

    std::vector<EventKind> events;
    std::vector<LocationFlags> locations;
    FileId files = 0;
    ThreadId threads = 0;
    StackTree stacks;
    std::vector<Walk> walks; ///< by cookie
    std::vector<LocationId> stopping_points;
    Summary summary;
};

void mark_as_being_written(int fd)
{
    ::flock(fd, LOCK_SH | LOCK_NB);
}

Writer::Writer(WriteBytes output, const Header& header)
    : state_(std::make_unique<State>(std::move(output)))
{
    begin(header);
}

Writer::Writer(UniqueFd output, const Header& header)
    : state_(std::make_unique<State>(std::move(output)))
{
    mark_as_being_written(state_->output.get());
    begin(header);
}

void Writer::begin(const Header& header)
{
    state_->add(ChunkType::header, header);
    flush();
    if (header.machine.empty())
        return;
    format::Encoder attribute;
    attribute(format::Subject::recording, 0U, format::machine_key, header.machine);
    state_->chunks.add(ChunkType::attributes, {attribute.bytes()});
}

Writer::~Writer() = default;

EventId Writer::add_event(const Event& event)
{
    const auto id = static_cast<EventId>(state_->events.size());
    state_->events.push_back(event.kind);
    state_->add(ChunkType::events, id, event);
    return id;
}

FileId Writer::add_file(const File& file)
{
    const FileId id = state_->files++;
    update_file(id, file);
    return id;
}

void Writer::update_file(FileId id, const File& file)
{
    state_->add(ChunkType::files, id, file);
}

LocationId Writer::add_location(const Location& location)
{
    const auto id = static_cast<LocationId>(state_->locations.size());
    state_->locations.push_back({.guessed = location.guessed});
    state_->add(ChunkType::locations, id, location);
    return id;
}

ThreadId Writer::add_thread(const Thread& thread)
{
    const ThreadId id = state_->threads++;
    state_->add(ChunkType::threads, id, thread);
    return id;
}

StackId Writer::intern_stack(std::span<const LocationId> innermost_first)
{
    const auto [stack, missing] = state_->stacks.find(innermost_first);
    if (missing == 0)
        return stack;
    if (innermost_first.size() > format::max_stack_depth)
        throw Error("a recording holds no stack of over {} frames; lower --max-stack",
                    format::max_stack_depth);
    return state_->add_nodes(stack, innermost_first.first(missing));
}

void Writer::add_sample(const Sample& sample)
{
    State& state = *state_;
    if (sample.fields.size() > max_fields_size)
        throw Error("a recording holds no event of over {} bytes", max_fields_size);
    const bool is_wait = state.events[sample.event] == EventKind::off_cpu;
    state.count(sample.chain);
    if (is_wait && sample.has_waker)
        state.note_stop(sample.waker.chain.user);
    if (state.samples.add(sample, is_wait))
        state.flush();
}

void Writer::resolve(std::uint64_t cookie, const HalfChain& result)
{
    State::Walk& walk = state_->walk(cookie);
    if (walk.ending != Ending::DEFERRED || result.ending == Ending::DEFERRED)
        return;
    walk.ending = result.ending;
    walk.quality = state_->quality(result);
    state_->recount(walk);
    state_->note_stop(result);
    state_->add(ChunkType::results, cookie, result.ending, result.stack);
}

void Writer::name(LocationId location, const CodeName& name)
{
    state_->add(ChunkType::names, location, name);
}

void Writer::note_rule(LocationId location, std::string_view rule)
{
    state_->add(ChunkType::rules, location, rule);
}

void Writer::add_thread_times(const ThreadTimes& times)
{
    state_->add(ChunkType::thread_times, times);
}

void Writer::set_progress(const Progress& progress)
{
    state_->summary.progress = progress;
    state_->records(ChunkType::progress).clear();
    state_->add(ChunkType::progress, progress);
}

void Writer::flush()
{
    state_->flush();
}

void Writer::finish()
{
    flush();
    state_->chunks.add(ChunkType::end, {});
    state_->chunks.write();
    ::flock(state_->output.get(), LOCK_UN);
}

std::vector<LocationId> Writer::take_stopping_points()
{
    return std::exchange(state_->stopping_points, {});
}

Summary Writer::summary() const
{
    Summary summary = state_->summary;
    summary.file_size = size();
    return summary;
}

std::uint64_t Writer::size() const
{
    return state_->chunks.written();
}

} // namespace cctrace
