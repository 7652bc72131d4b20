// SPDX-License-Identifier: GPL-2.0-only
#include "recording/format/loader.hpp"

#include "recording/format/amendments.hpp"
#include "recording/format/attributes.hpp"
#include "recording/format/renames.hpp"
#include "recording/format/sample_codec.hpp"

namespace cctrace::format {
namespace {

// A small file can unpack to a vast one. Real recordings stay far below this.
constexpr std::uint64_t base_allowance = 256 << 20;
constexpr std::uint64_t allowance_per_byte = 100;

constexpr FileId lost_file = ~FileId{0};

// What stands in for a definition that a corrupt chunk held.
const char* const lost_name = "[lost]";

Event lost_event()
{
    return {lost_name, EventKind::hardware, {}};
}

Thread lost_thread()
{
    return {0, 0, lost_name};
}

class Loader {
public:
    Loader(ChunkReader& chunks, std::uint64_t file_size)
        : chunks_(chunks), allowance_(base_allowance + allowance_per_byte * file_size)
    {
    }

    Contents load() &&
    {
        contents_.damage.cut = true;
        contents_.header.machine = first_machine;
        contents_.stacks.resize(1);
        contents_.stack_flags.resize(1);
        while (const std::optional<Chunk> chunk = chunks_.next())
            load(*chunk);
        contents_.damage.corrupt_chunks = chunks_.corrupt_chunks();
        contents_.stored_locations = contents_.locations.size();
        contents_.stored_stacks = contents_.stacks.size();
        spend(amendments_.most_bytes(contents_));
        amendments_.apply_to(contents_);
        if (chunks_.corrupt_chunks() != 0)
            add_stand_ins();
        if (!renames_.empty())
            apply_renames();
        return std::move(contents_);
    }

private:
    void load(const Chunk& chunk)
    {
        const ChunkType type = chunk.header.type;
        if (type == ChunkType::samples)
            contents_.sample_chunks.push_back(chunk);
        if (type == ChunkType::end)
            contents_.damage.cut = false;
        if (type == ChunkType::samples || type == ChunkType::end || type > last_chunk_type)
            return;

        spend(chunk.header.size);
        Decoder in(chunks_.unpack(chunk));
        if (type == ChunkType::stacks)
            skip_stacks_to(in.read<StackId>());
        while (in.left() != 0)
            load_record(type, in);
    }

    void load_record(ChunkType type, Decoder& in)
    {
        switch (type) {
        case ChunkType::header:
            return in(contents_.header);
        case ChunkType::events:
            return load_event(in);
        case ChunkType::files:
            return load_file(in);
        case ChunkType::threads:
            return in(define(contents_.threads, in.read<ThreadId>(), lost_thread()));
        case ChunkType::locations:
            return load_location(in);
        case ChunkType::stacks:
            return load_stack(in);
        case ChunkType::names:
            return load_name(in);
        case ChunkType::rules:
            return load_rule(in);
        case ChunkType::results:
            return load_result(in);
        case ChunkType::thread_times:
            return load_thread_times(in);
        case ChunkType::attributes:
            return load_attribute(in);
        case ChunkType::short_spans:
            return load_short_spans(in);
        case ChunkType::renames:
            return load_rename(in);
        case ChunkType::growth:
            spend(sizeof(Growth));
            return in(contents_.growth.emplace_back());
        default:
            return in(contents_.progress);
        }
    }

    void spend(std::uint64_t bytes)
    {
        if (bytes > allowance_)
            throw Malformed("it would unpack to more than the limit for a file of its size");
        allowance_ -= bytes;
    }

    /// Only a corrupt chunk explains an id that has no definition.
    void expect_loss() const
    {
        if (chunks_.corrupt_chunks() == 0)
            throw Malformed("it uses an id that it does not define");
    }

    template <typename T>
    void extend(std::vector<T>& table, std::uint64_t size, const T& filler)
    {
        if (size > table.size()) {
            spend((size - table.size()) * sizeof(T));
            table.resize(size, filler);
        }
    }

    template <typename T>
    T& define(std::vector<T>& table, std::uint64_t id, const T& lost)
    {
        if (id > table.size())
            expect_loss();
        extend(table, id + 1, lost);
        return table[id];
    }

    template <typename T>
    void refer(std::vector<T>& table, std::uint64_t id, const T& lost)
    {
        if (id >= table.size()) {
            expect_loss();
            extend(table, id + 1, lost);
        }
    }

    [[nodiscard]] bool has_location(LocationId id) const
    {
        if (id < contents_.locations.size() && contents_.locations[id].file != lost_file)
            return true;
        expect_loss();
        return false;
    }

    void load_event(Decoder& in)
    {
        Event& event = define(contents_.events, in.read<EventId>(), lost_event());
        in(event);
        if (event.kind > EventKind::leak)
            event.kind = EventKind::hardware;
    }

    void load_file(Decoder& in)
    {
        File& file = define(contents_.files, in.read<FileId>(), unknown_file_);
        in(file);
        if (file.kind > FileKind::python)
            file.kind = FileKind::unknown;
    }

    void load_location(Decoder& in)
    {
        const auto id = in.read<LocationId>();
        if (id < contents_.locations.size())
            throw Malformed("it defines a location twice");
        Location& location = define(contents_.locations, id, Location{.file = lost_file});
        in(location);
        refer(contents_.files, location.file, unknown_file_);
        extend(contents_.names, contents_.locations.size(), CodeName{});
        contents_.names[id].start = location.address;
    }

    void skip_stacks_to(std::uint64_t size)
    {
        if (size < contents_.stacks.size())
            throw Malformed("it defines a stack twice");
        if (size > contents_.stacks.size())
            expect_loss();
        extend(contents_.stacks, size, StackNode{});
        extend(contents_.stack_flags, size, std::uint8_t{Contents::lost});
        extend(depths_, size, std::uint32_t{0});
    }

    void load_stack(Decoder& in)
    {
        const std::size_t id = contents_.stacks.size();
        const auto location = in.read<LocationId>();
        StackId callers = id - in.number(id);
        if (callers == id)
            throw Malformed("a stack is its own caller");

        std::uint8_t flags = contents_.stack_flags[callers];
        if ((flags & Contents::lost) != 0) {
            flags = Contents::cut;
            callers = empty_stack;
        }
        if (depths_[callers] == max_stack_depth)
            throw Malformed("a stack is deeper than the limit of {} frames", max_stack_depth);
        const bool known = has_location(location);
        if (known && contents_.locations[location].guessed)
            flags |= Contents::guessed;

        spend(sizeof(StackNode) + sizeof(flags) + sizeof(depths_[0]));
        contents_.stacks.push_back(known ? StackNode{location, callers} : StackNode{});
        contents_.stack_flags.push_back(known ? flags : std::uint8_t{Contents::lost});
        depths_.push_back(depths_[callers] + 1);
    }

    void load_name(Decoder& in)
    {
        const auto location = in.read<LocationId>();
        auto name = in.read<CodeName>();
        spend(name.source.size() * sizeof(SourceFrame));
        if (has_location(location))
            contents_.names[location] = std::move(name);
    }

    void load_rename(Decoder& in)
    {
        const auto location = in.read<LocationId>();
        LaterName later;
        in(later.since, later.name);
        spend(4 * sizeof later + later.name.source.size() * sizeof(SourceFrame));
        if (has_location(location))
            renames_[location].push_back(std::move(later));
    }

    /// Only the samples say which stacks are needed at which times.
    void apply_renames()
    {
        Renamer renamer(std::move(renames_), contents_);
        for (const Chunk& chunk : contents_.sample_chunks) {
            SampleDecoder decoder(chunks_.unpack(chunk));
            for (Sample sample; decoder.next(sample);) {
                contents_.resolve(sample);
                spend(renamer.add(sample));
            }
        }
        std::move(renamer).finish();
    }

    void load_rule(Decoder& in)
    {
        const auto location = in.read<LocationId>();
        auto rule = in.read<std::string>();
        spend(2 * sizeof(rule));
        if (has_location(location))
            contents_.rules[location] = std::move(rule);
    }

    void load_result(Decoder& in)
    {
        const std::uint64_t cookie = in.number(max_cookie);
        extend(contents_.results, cookie + 1, Contents::Result{});
        Contents::Result& result = contents_.results[cookie];
        in(result.ending, result.stack);
        if (result.ending == Ending::DEFERRED)
            throw Malformed("the result of a deferred walk is deferred");
    }

    void load_thread_times(Decoder& in)
    {
        spend(sizeof(ThreadTimes));
        const auto& times = contents_.thread_times.emplace_back(in.read<ThreadTimes>());
        refer(contents_.threads, times.thread, lost_thread());
    }

    void load_short_spans(Decoder& in)
    {
        spend(sizeof(ShortSpans));
        const auto& spans = contents_.short_spans.emplace_back(in.read<ShortSpans>());
        refer(contents_.events, spans.event, lost_event());
        refer(contents_.threads, spans.thread, lost_thread());
    }

    void load_attribute(Decoder& in)
    {
        const auto subject = in.read<Subject>();
        const auto id = in.read<std::uint32_t>();
        const auto key = in.read<std::string>();
        const auto value = in.read<std::string>();
        if (subject == Subject::recording)
            load_header_attribute(key, value);
        if (subject == Subject::event && key == every_key && id < contents_.events.size())
            contents_.events[id].every = parse_number<std::uint64_t>(value).value_or(1);
        if (subject == Subject::file && key == note_key && id < contents_.files.size())
            contents_.files[id].note = value;
        if (subject == Subject::location)
            load_amendment(id, key, value);
    }

    void load_header_attribute(std::string_view key, const std::string& value)
    {
        Header& header = contents_.header;
        spend(sizeof(Trigger));
        if (key == machine_key)
            header.machine = value;
        if (key == series_key)
            header.series = value;
        if (key == note_key)
            header.notes.push_back(value);
        if (const auto numbered = key == trigger_key ? parse_numbered(value) : std::nullopt)
            header.triggers.push_back({numbered->first, numbered->second});
    }

    void load_amendment(LocationId location, std::string_view key, std::string_view value)
    {
        if (key != false_return_key && key != true_rule_key && key != callee_key)
            return;
        spend(2 * sizeof(Callee));
        if (!has_location(location))
            return;
        if (key != callee_key) {
            CodeVerdict& known = amendments_.verdicts[location];
            known = combined(known, key == true_rule_key ? CodeVerdict::true_rule
                                                         : CodeVerdict::false_return);
        } else if (const auto numbered = parse_numbered(value)) {
            amendments_.callees[location] = {numbered->second, numbered->first};
        }
    }

    /// Gives samples and lost stacks something to refer to: the last entry of each table.
    void add_stand_ins()
    {
        contents_.events.push_back(lost_event());
        contents_.threads.push_back(lost_thread());
        contents_.files.push_back(unknown_file_);
        contents_.locations.push_back({.file = lost_file});
        contents_.names.emplace_back();
        for (Location& location : contents_.locations) {
            if (location.file == lost_file)
                location.file = contents_.files.size() - 1;
        }
    }

    const File unknown_file_{FileKind::unknown, lost_name, {}, {}};
    ChunkReader& chunks_;
    std::uint64_t allowance_;
    Contents contents_;
    Amendments amendments_;
    Renames renames_;
    std::vector<std::uint32_t> depths_{0}; ///< by stack
};

} // namespace

Contents load_contents(ChunkReader& chunks, std::uint64_t file_size)
{
    return Loader(chunks, file_size).load();
}

} // namespace cctrace::format
