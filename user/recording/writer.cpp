// SPDX-License-Identifier: GPL-2.0-only
#include "recording/writer.hpp"

#include "recording/chain_counter.hpp"
#include "recording/format/attributes.hpp"
#include "recording/format/sample_codec.hpp"

#include <sys/file.h>

namespace cctrace {

using format::ChunkType;

struct Writer::State {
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
            const StackId node = stacks.add(stack, location);
            counter.add_stack(node);
            if (out.empty())
                out(node);
            out(location, node - stack);
            stack = node;
        }
        if (out.size() >= format::usual_chunk_size)
            flush();
        return stack;
    }

    UniqueFd output;
    format::ChunkWriter chunks;
    std::array<format::Encoder, static_cast<std::size_t>(format::last_chunk_type) + 1> pending;
    format::Encoder& attributes = records(ChunkType::attributes);
    format::SampleEncoder samples;

    std::vector<EventKind> events;
    LocationId locations = 0;
    FileId files = 0;
    ThreadId threads = 0;
    StackTree stacks;
    ChainCounter counter{stacks};
    Progress progress;
    std::set<std::string> notes;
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
    const auto add = [this](std::string_view key, const std::string& value) {
        if (!value.empty())
            state_->attributes(format::Subject::recording, 0U, key, value);
    };
    add(format::machine_key, header.machine);
    add(format::series_key, header.series);
    for (const auto& [time, cause] : header.triggers)
        add(format::trigger_key, fmt::format("{} {}", time, cause));
    for (const std::string& note : header.notes)
        add(format::note_key, note);
}

Writer::~Writer() = default;

EventId Writer::add_event(const Event& event)
{
    const auto id = static_cast<EventId>(state_->events.size());
    state_->events.push_back(event.kind);
    state_->add(ChunkType::events, id, event);
    if (event.every != 1)
        state_->attributes(format::Subject::event, id, format::every_key,
                           std::to_string(event.every));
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
    if (!file.note.empty() && state_->notes.insert(file.note).second)
        state_->attributes(format::Subject::file, id, format::note_key, file.note);
}

LocationId Writer::add_location(const Location& location)
{
    const LocationId id = state_->locations++;
    state_->counter.add_location(location);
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
    state.counter.count(sample.chain);
    if (is_wait && sample.has_waker)
        state.counter.note_stop(sample.waker.chain.user);
    if (state.samples.add(sample, is_wait))
        state.flush();
}

void Writer::resolve(std::uint64_t cookie, const HalfChain& result)
{
    if (state_->counter.resolve(cookie, result))
        state_->add(ChunkType::results, cookie, result.ending, result.stack);
}

void Writer::name(LocationId location, const CodeName& name)
{
    format::add_callee(state_->attributes, location, name);
    state_->add(ChunkType::names, location, name);
}

void Writer::rename(LocationId location, const LaterName& later)
{
    state_->add(ChunkType::renames, location, later.since, later.name);
}

void Writer::judge(LocationId location, CodeVerdict verdict)
{
    state_->counter.judge(location, verdict);
    const auto key =
        verdict == CodeVerdict::true_rule ? format::true_rule_key : format::false_return_key;
    state_->attributes(format::Subject::location, location, key, std::string_view());
}

void Writer::note_rule(LocationId location, std::string_view rule)
{
    state_->add(ChunkType::rules, location, rule);
}

void Writer::add_thread_times(const ThreadTimes& times)
{
    state_->add(ChunkType::thread_times, times);
}

void Writer::add_short_spans(const ShortSpans& spans)
{
    state_->add(ChunkType::short_spans, spans);
}

void Writer::add_growth(const Growth& growth)
{
    state_->add(ChunkType::growth, growth);
}

void Writer::set_progress(const Progress& progress)
{
    state_->progress = progress;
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
    return state_->counter.take_stopping_points();
}

Summary Writer::summary() const
{
    Summary summary = state_->counter.summary();
    summary.progress = state_->progress;
    summary.file_size = size();
    summary.notes = state_->notes;
    return summary;
}

std::uint64_t Writer::size() const
{
    return state_->chunks.written();
}

} // namespace cctrace
