// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/code_name.hpp"
#include "base/ending.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

namespace cctrace {

// Ids count up from 0, in the order of definition.
using EventId = std::uint32_t;
using FileId = std::uint32_t;
using LocationId = std::uint32_t;
using ThreadId = std::uint32_t;
/// A node of the tree of interned stacks: a location and the stack of its callers.
using StackId = std::uint32_t;
constexpr StackId empty_stack = 0;

/// Times are nanoseconds of CLOCK_MONOTONIC.
using Nanoseconds = std::uint64_t;

struct TimeRange {
    Nanoseconds begin = 0;
    Nanoseconds end = 0;

    [[nodiscard]] Nanoseconds length() const { return end - std::min(begin, end); }
};

/// What made the flight recorder write a file.
struct Trigger {
    Nanoseconds time = 0;
    std::string cause;
};

/// What was recorded, and where.
struct Header {
    std::string command_line;
    std::string hostname;
    std::string kernel_release;
    std::string tool_version;
    std::uint64_t unix_time = 0;
    std::uint32_t max_stack = 0;
    std::string machine{}; ///< as uname gives it
    std::string series{};  ///< the same in all files of one run, if it has several
    std::vector<Trigger> triggers{};
    std::vector<std::string> notes{}; ///< sentences for the summary
};

/// A `hardware` event is sampled every so many counts: the PMU's, and the kernel's counters.
/// The period of a `span` is its duration, and that of a `leak` its bytes.
enum class EventKind : std::uint8_t { timer, tracepoint, hardware, off_cpu, span, leak };

/// Whether its samples last for their period.
constexpr bool has_duration(EventKind kind)
{
    return kind == EventKind::off_cpu || kind == EventKind::span;
}

struct Event {
    std::string name; ///< "cpu-clock", "kmem:mm_page_alloc", "off-cpu"
    EventKind kind = EventKind::timer;
    std::string format;      ///< a tracepoint's format file
    std::uint64_t every = 1; ///< one in so many of its occurrences is a sample
};

/// A kind that a later version adds is `unknown` to this one.
enum class FileKind : std::uint8_t {
    kernel,
    kernel_module,
    elf,
    vdso,
    jit,
    python,
    unknown = 0xff
};

constexpr bool is_elf(FileKind kind)
{
    return kind == FileKind::elf || kind == FileKind::vdso;
}

constexpr bool is_kernel(FileKind kind)
{
    return kind == FileKind::kernel || kind == FileKind::kernel_module;
}

/// Something that holds code. For Python it is a script, whose locations are lines and have no
/// address.
struct File {
    FileKind kind = FileKind::elf;
    std::string path;     ///< as shown: "/usr/bin/xz", "[kernel.kallsyms]", "[ext4]", "[vdso]"
    std::string build_id; ///< in hexadecimal, or empty
    std::string layout;   ///< opaque: lets a debug file alone turn offsets into addresses
    std::string note{};   ///< a sentence for the summary, on what its chains lack
};

struct Location {
    FileId file = 0;
    std::uint64_t address = 0; ///< the offset in an ELF file or the vDSO, else the virtual address
    bool exact = false;        ///< not a return address
    bool guessed = false;      ///< found without a rule

    /// An address in the instruction that it stands for: for a return address, the call.
    [[nodiscard]] std::uint64_t inside() const { return exact ? address : address - 1; }
};

/// What the client has learnt from the instructions at a location, which the module cannot read.
enum class CodeVerdict : std::uint8_t {
    none,
    false_return, ///< no call ends here: a chain is cut before it
    true_rule,    ///< its unwind rule is right, so a null return address after it is a root
};

/// A frame that is not there has no rule to speak of.
constexpr CodeVerdict combined(CodeVerdict earlier, CodeVerdict later)
{
    return earlier == CodeVerdict::false_return ? earlier : later;
}

/// A thread under one name: renaming it makes another.
struct Thread {
    std::uint32_t pid = 0;
    std::uint32_t tid = 0;
    std::string comm;

    /// Threads outside the recorder's pid namespace have the id 0 too.
    [[nodiscard]] bool is_idle() const { return tid == 0 && comm.starts_with("swapper"); }

    auto operator<=>(const Thread&) const = default;
};

struct HalfChain {
    StackId stack = empty_stack;
    Ending ending = Ending::NONE;
    /// With Ending::DEFERRED, the key of the result. Readers see only resolved halves.
    std::uint64_t cookie = 0;
};

struct Chain {
    HalfChain kernel;
    HalfChain user;
};

constexpr Chain lost_chain{{empty_stack, Ending::RESULT_LOST}, {empty_stack, Ending::RESULT_LOST}};

enum class WaitState : std::uint8_t { sleeping, uninterruptible, runnable };

/// Who ended a wait. An interrupt has a kernel chain only; `thread` is what it interrupted.
struct Waker {
    ThreadId thread = 0;
    bool interrupt = false;
    Chain chain;
};

constexpr std::size_t max_fields_size = 64 << 10;

struct Sample {
    EventId event = 0;
    ThreadId thread = 0;
    std::uint32_t cpu = 0;
    Nanoseconds time = 0;     ///< for a wait or a span, when it began
    std::uint64_t period = 0; ///< nanoseconds, bytes or a count of events, by EventKind
    Chain chain;
    std::span<const std::byte> fields; ///< a tracepoint's raw record; borrowed

    // Waits only.
    WaitState state = WaitState::sleeping;
    Nanoseconds runnable = 0; ///< the end of `period` that was spent waiting for a CPU
    bool has_waker = false;
    Waker waker;

    [[nodiscard]] Nanoseconds woken() const { return time + period - std::min(runnable, period); }
};

/// The sample, and the fields that it borrows, last only as long as the call.
using SampleVisitor = std::function<void(const Sample&)>;

/// Where one thread's time went, counted at every context switch of an off-CPU recording.
/// running + runnable + sleeping + uninterruptible + paused = end - begin.
struct ThreadTimes {
    ThreadId thread = 0;
    Nanoseconds begin = 0;
    Nanoseconds end = 0;
    Nanoseconds running = 0;
    Nanoseconds runnable = 0;
    Nanoseconds sleeping = 0;
    Nanoseconds uninterruptible = 0;
    Nanoseconds paused = 0; ///< by cctrace itself
    /// Waits under --min-wait. They have no samples, but are part of the times above.
    std::uint64_t short_waits = 0;
    Nanoseconds short_wait_time = 0;
};

/// Spans of one thread and of about one length that were too short to be samples.
struct ShortSpans {
    EventId event = 0;
    ThreadId thread = 0;
    std::uint64_t count = 0;
    Nanoseconds time = 0; ///< in all
    Nanoseconds longest = 0;
};

/// What one chain of one process gained or lost from `time` on, until its next such record. It
/// counts blocks that were freed later, too. The leaks from there have the field `site`.
struct Growth {
    std::uint32_t site = 0;
    Nanoseconds time = 0;
    std::uint64_t gained = 0;
    std::uint64_t lost = 0;
};

/// By enum cctrace_counter.
inline constexpr std::array<std::string_view, CCTRACE_NR_COUNTERS> counter_names = {
#define CCTRACE_NAME(id, number, name) name,
    CCTRACE_COUNTERS(CCTRACE_NAME)
#undef CCTRACE_NAME
};

/// The state of the recording so far; the last one written holds.
struct Progress {
    Nanoseconds begin = 0;
    Nanoseconds end = 0;
    std::map<std::string, std::uint64_t> counters; ///< by their names in CCTRACE_COUNTERS
};

/// A frame and its callers. `callers` is always less than the node's own id.
struct StackNode {
    LocationId location = 0;
    StackId callers = empty_stack;
};

/// What is missing from a file.
struct Damage {
    bool cut = false; ///< its end
    std::uint64_t corrupt_chunks = 0;
};

/// What a recording holds besides its samples.
struct Definitions {
    Header header;
    Progress progress;
    std::vector<Event> events;
    std::vector<File> files;
    std::vector<Thread> threads;
    std::vector<Location> locations;
    std::vector<CodeName> names; ///< by location
    std::unordered_map<LocationId, std::string> rules;
    std::vector<StackNode> stacks;
    std::vector<ThreadTimes> thread_times;
    std::vector<ShortSpans> short_spans;
    std::vector<Growth> growth;
    Damage damage;
    /// Those after this many are made in reading, for folded functions.
    std::size_t stored_locations = 0;
};

struct NamedLocation {
    LocationId location = 0;
    CodeName name;
};

} // namespace cctrace
