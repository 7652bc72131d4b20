// SPDX-License-Identifier: GPL-2.0-only
#include "views/export/perf_data.hpp"

#include "base/text.hpp"
#include "profile/display.hpp"
#include "symbols/elf_identity.hpp"
#include "views/export/address_space.hpp"

#include <linux/perf_event.h>
#include <sys/mman.h>

#include <cstring>
#include <functional>
#include <map>
#include <set>

// perf takes names from the binaries, and ours are in the recording. So a binary that is at hand
// is mapped, which gives lines and annotation too. Every other function is declared as the kernel
// declares generated code, by a KSYMBOL record, and its frames are in the kernel's context.

namespace cctrace {
namespace {

constexpr std::uint32_t finished_round = 68;
constexpr std::size_t samples_in_a_round = 10'000;
constexpr std::size_t most_entries = (UINT16_MAX - 64) / sizeof(std::uint64_t);
constexpr std::size_t longest_symbol = 255;
/// For what has no address in the kernel. It is below all that has.
constexpr std::uint64_t first_made_up_address = 0xfe00'0000'0000'0000;

enum Feature : unsigned {
    build_ids = 2,
    host = 3,
    release = 4,
    arch = 6,
    cpus = 7,
    command = 11,
    event_names = 12
};

/// Values in the host's byte order, as perf writes them.
class Packer {
public:
    template <typename... Values>
    Packer& add(const Values&... values)
    {
        (bytes_.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
        return *this;
    }

    /// With at least one null after it.
    Packer& add_padded(std::string_view text, std::size_t multiple = 8)
    {
        bytes_.append(text).append(multiple - text.size() % multiple, '\0');
        return *this;
    }

    Packer& add_sized(std::string_view text)
    {
        return add(static_cast<std::uint32_t>(text.size() / 8 * 8 + 8)).add_padded(text);
    }

    [[nodiscard]] const std::string& bytes() const { return bytes_; }

    [[nodiscard]] std::string record(std::uint32_t type, std::uint16_t misc) const
    {
        const perf_event_header header{type, misc,
                                       static_cast<std::uint16_t>(sizeof header + bytes_.size())};
        return Packer().add(header).bytes() + bytes_;
    }

private:
    std::string bytes_;
};

/// By file: whether perf will find the very file that ran.
std::vector<bool> find_binaries(const Recording& recording)
{
    std::vector<bool> found;
    for (const File& file : recording.files()) {
        const auto binary =
            file.kind == FileKind::elf ? ElfFile::open(open_regular(file.path)) : nullptr;
        found.push_back(binary && file.path == escape(file.path) &&
                        ElfIdentity::parse(file.build_id, file.layout).is_binary(*binary));
    }
    return found;
}

/// Turns samples, in the order of their times, into records.
class RecordWriter {
public:
    using Write = std::function<void(std::string_view)>;

    RecordWriter(const Recording& recording, const Detail& detail, const AddressSpace& space,
                 const std::vector<bool>& at_hand, Write write)
        : recording_(recording), detail_(detail), space_(space), at_hand_(at_hand),
          write_(std::move(write)), declared_(recording.locations().size())
    {
    }

    void add(const Sample& sample)
    {
        sample_ = &sample;
        name_thread();
        chain_.clear();
        context_ = 0;
        if (detail_.kernel)
            add_half(sample.chain.kernel);
        if (detail_.user)
            add_half(sample.chain.user);
        if (chain_.empty())
            add_frame(PERF_CONTEXT_KERNEL, made_up("[no stack]"));

        Packer body;
        body.add(event_id(), chain_[1], thread().pid, thread().tid, sample.time,
                 std::uint64_t{sample.cpu}, sample.period, std::uint64_t{chain_.size()});
        for (const std::uint64_t entry : chain_)
            body.add(entry);
        write_(body.record(PERF_RECORD_SAMPLE, chain_[0] == PERF_CONTEXT_USER
                                                   ? PERF_RECORD_MISC_USER
                                                   : PERF_RECORD_MISC_KERNEL));
        if (++samples_ % samples_in_a_round == 0)
            write_(Packer().record(finished_round, 0));
    }

private:
    struct Process {
        std::set<FileId> mapped;
        std::optional<FileId> fixed;
    };

    [[nodiscard]] const Thread& thread() const { return recording_.threads()[sample_->thread]; }
    [[nodiscard]] std::uint64_t event_id() const { return sample_->event + 1; }

    /// A record that the current sample needs before it.
    void announce(std::uint32_t type, std::uint16_t misc, Packer& body)
    {
        body.add(thread().pid, thread().tid, sample_->time, std::uint64_t{sample_->cpu},
                 event_id());
        write_(body.record(type, misc));
    }

    void name_thread()
    {
        const auto [named, is_new] = names_.try_emplace(thread().tid, sample_->thread);
        if (is_new || std::exchange(named->second, sample_->thread) != sample_->thread)
            announce(PERF_RECORD_COMM, 0,
                     Packer()
                         .add(thread().pid, thread().tid)
                         .add_padded(escape(thread().comm).substr(0, longest_symbol)));
    }

    void add_half(const HalfChain& half)
    {
        // Each half leaves room for a context, a frame and two endings.
        constexpr std::size_t reserved = 6;
        const auto stacks = recording_.stacks();
        StackId stack = half.stack;
        for (; stack != empty_stack && chain_.size() + reserved < most_entries;
             stack = stacks[stack].callers)
            add_location(stacks[stack].location);
        const Ending ending = stack == empty_stack ? half.ending : Ending::DEPTH_LIMIT;
        if (!is_whole(ending))
            add_frame(PERF_CONTEXT_KERNEL, made_up(incomplete_name(ending)));
    }

    void add_frame(std::uint64_t context, std::uint64_t address)
    {
        if (std::exchange(context_, context) != context)
            chain_.push_back(context);
        chain_.push_back(address);
    }

    void add_location(LocationId id)
    {
        const Location& location = recording_.locations()[id];
        if (at_hand_[location.file] && !location.guessed &&
            space_.mapping_of(location) != nullptr) {
            map(location.file);
            return add_frame(PERF_CONTEXT_USER, space_.address_of(location));
        }
        if (declared_[id] == 0) {
            const std::string name = function_name(recording_, id, Parameters::hidden);
            const bool is_real = recording_.files()[location.file].kind == FileKind::kernel;
            declared_[id] = location.guessed ? made_up(name + " [guessed]")
                            : is_real        ? declare(location.inside(), name)
                                             : made_up(name);
        }
        add_frame(PERF_CONTEXT_KERNEL, declared_[id]);
    }

    std::uint64_t made_up(const std::string& name)
    {
        return declare(first_made_up_address + 16 * functions_.size(), name);
    }

    /// perf takes each record for a function of its own, so a function has the address at which it
    /// was first seen.
    std::uint64_t declare(std::uint64_t address, const std::string& name)
    {
        const auto [function, is_new] = functions_.try_emplace(name, address);
        if (is_new)
            announce(PERF_RECORD_KSYMBOL, 0,
                     Packer()
                         .add(address, std::uint32_t{1},
                              std::uint16_t{PERF_RECORD_KSYMBOL_TYPE_BPF}, std::uint16_t{0})
                         .add_padded(escape(name.substr(0, longest_symbol))));
        return function->second;
    }

    void map(FileId file)
    {
        Process& process = processes_[thread().pid];
        if (space_.is_fixed(file) ? std::exchange(process.fixed, file) == file
                                  : !process.mapped.insert(file).second)
            return;
        constexpr std::array<std::uint64_t, 3> no_inode{};
        for (const auto& [start, size, offset, has_frames] : space_.mappings(file)) {
            const std::uint32_t protection = PROT_READ | (has_frames ? PROT_EXEC : 0);
            announce(PERF_RECORD_MMAP2,
                     PERF_RECORD_MISC_USER | (has_frames ? 0 : PERF_RECORD_MISC_MMAP_DATA),
                     Packer()
                         .add(thread().pid, thread().tid, start, size, offset, no_inode, protection,
                              std::uint32_t{MAP_PRIVATE})
                         .add_padded(recording_.files()[file].path));
        }
    }

    const Recording& recording_;
    const Detail& detail_;
    const AddressSpace& space_;
    const std::vector<bool>& at_hand_;
    Write write_;

    const Sample* sample_ = nullptr;
    std::vector<std::uint64_t> chain_;
    std::uint64_t context_ = 0;
    std::uint64_t samples_ = 0;
    std::map<std::uint32_t, ThreadId> names_; ///< by tid
    std::map<std::uint32_t, Process> processes_;
    std::map<std::string, std::uint64_t> functions_;
    std::vector<std::uint64_t> declared_; ///< by location: its function's address, or 0
};

/// Only the first version of the structure, which every perf knows.
std::array<char, PERF_ATTR_SIZE_VER0> attributes_of(const Event& event, EventId id)
{
    const bool is_timer = event.kind == EventKind::timer;
    perf_event_attr attributes{};
    attributes.type = is_timer ? PERF_TYPE_SOFTWARE : PERF_TYPE_RAW;
    attributes.size = PERF_ATTR_SIZE_VER0;
    attributes.config = is_timer ? EventId{PERF_COUNT_SW_CPU_CLOCK} : id;
    attributes.sample_period = 1;
    attributes.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                             PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD |
                             PERF_SAMPLE_CALLCHAIN;
    attributes.sample_id_all = 1;
    // Or else perf would warn that it has no symbols for the kernel.
    attributes.exclude_kernel = 1;
    std::array<char, PERF_ATTR_SIZE_VER0> bytes{};
    std::memcpy(bytes.data(), &attributes, bytes.size());
    return bytes;
}

std::string build_id_records(const Recording& recording, const std::vector<bool>& at_hand)
{
    constexpr std::uint16_t has_size = 1 << 15;
    constexpr std::size_t longest = 20;
    std::string records;
    for (FileId id = 0; id < at_hand.size(); ++id) {
        const File& file = recording.files()[id];
        const std::size_t size = file.build_id.size() / 2;
        if (!at_hand[id] || size == 0 || size > longest)
            continue;
        std::array<std::uint8_t, longest + 4> bytes{};
        for (std::size_t at = 0; at < size; ++at)
            bytes[at] = parse_number<std::uint8_t>(file.build_id.substr(2 * at, 2), 16).value_or(0);
        bytes[longest] = static_cast<std::uint8_t>(size);
        records += Packer()
                       .add(std::int32_t{-1}, bytes)
                       .add_padded(file.path, 64)
                       .record(0, PERF_RECORD_MISC_USER | has_size);
    }
    return records;
}

std::map<Feature, std::string> features_of(const Recording& recording,
                                           const std::vector<bool>& at_hand,
                                           std::span<const EventId> events, std::uint32_t cpu_count)
{
    Packer names;
    names.add(static_cast<std::uint32_t>(events.size()), std::uint32_t{PERF_ATTR_SIZE_VER0});
    for (const EventId id : events) {
        const Event& event = recording.events()[id];
        names.add(attributes_of(event, id), std::uint32_t{1})
            .add_sized(escape(event.name))
            .add(std::uint64_t{id} + 1);
    }
    const Header& header = recording.header();
    const auto text = [](std::string_view value) {
        return Packer().add_sized(escape(value)).bytes();
    };
    return {{build_ids, build_id_records(recording, at_hand)},
            {host, text(header.hostname)},
            {release, text(header.kernel_release)},
            {arch, text(header.machine)},
            {cpus, Packer().add(cpu_count, cpu_count).bytes()},
            {command, Packer().add(std::uint32_t{1}).bytes() + text(header.command_line)},
            {event_names, names.bytes()}};
}

} // namespace

void write_perf_data(const Recording& recording, const Filter& filter, const Detail& detail,
                     OutputFile& output)
{
    const AddressSpace space(recording);
    const std::vector<bool> at_hand = find_binaries(recording);
    std::uint32_t cpu_count = 1;
    const auto write_records = [&](const RecordWriter::Write& write) {
        RecordWriter writer(recording, detail, space, at_hand, write);
        write(Packer().record(finished_round, 0));
        recording.for_each_sample_by_time([&](const Sample& sample) {
            if (filter.accepts(sample))
                writer.add(sample);
            cpu_count = std::max(cpu_count, sample.cpu + 1);
        });
    };
    // The header says how much follows, and the output may be a pipe.
    std::uint64_t records_size = 0;
    write_records([&](std::string_view record) { records_size += record.size(); });

    std::vector<EventId> events;
    for (EventId id = 0; id < recording.events().size(); ++id) {
        if (filter.accepts_event(id))
            events.push_back(id);
    }
    const auto features = features_of(recording, at_hand, events, cpu_count);
    std::array<std::uint64_t, 4> feature_bits{};
    for (const auto& feature : features)
        feature_bits[0] |= std::uint64_t{1} << feature.first;

    // A section is given by its offset and its size. The file has a header, the events' ids, their
    // attributes, the records, the features' sections and the features.
    using Section = std::array<std::uint64_t, 2>;
    constexpr std::uint64_t header_size = 104;
    constexpr std::uint64_t event_size = PERF_ATTR_SIZE_VER0 + sizeof(Section);
    constexpr std::uint64_t id_size = sizeof(std::uint64_t);
    const Section attributes{header_size + id_size * events.size(), event_size * events.size()};
    const Section records{attributes[0] + attributes[1], records_size};

    Packer head;
    head.add(header_size, event_size, attributes, records, Section{}, feature_bits);
    for (const EventId id : events)
        head.add(std::uint64_t{id} + 1);
    for (std::size_t index = 0; index < events.size(); ++index)
        head.add(attributes_of(recording.events()[events[index]], events[index]),
                 Section{header_size + id_size * index, id_size});
    output.write("PERFILE2" + head.bytes());
    write_records([&](std::string_view record) { output.write(record); });

    std::uint64_t offset = records[0] + records[1] + sizeof(Section) * features.size();
    for (const auto& [feature, bytes] : features)
        output.write(Packer()
                         .add(Section{std::exchange(offset, offset + bytes.size()), bytes.size()})
                         .bytes());
    for (const auto& [feature, bytes] : features)
        output.write(bytes);
}

} // namespace cctrace
