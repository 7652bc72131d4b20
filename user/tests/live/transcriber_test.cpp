// SPDX-License-Identifier: GPL-2.0-only
#include "recording/recording.hpp"
#include "recording/writer.hpp"
#include "tests/live/fake_ring.hpp"
#include "tests/support/catch.hpp"
#include "transcribe/transcriber.hpp"

#include <fmt/core.h>

#include <sys/mman.h>

using namespace cctrace;

namespace {

using Frames = std::vector<std::uint64_t>;

constexpr std::uint32_t app = 5;
constexpr std::uint32_t jit = 6;
constexpr std::uint64_t jit_base = 0x7f00'0000'0000;
constexpr cctrace_thread worker{10, 11, "worker"};

CodeFile describe(std::uint32_t id)
{
    if (id == jit)
        return {FileKind::jit, "jit", {}, "perf-10.map", jit_base};
    return {FileKind::elf, id == app ? "app" : "other", {}};
}

/// Two CPUs' rings, transcribed into a recording in memory.
struct Session {
    Session()
    {
        writer.add_event({"off-cpu", EventKind::off_cpu, {}});
        writer.add_event({"a:b", EventKind::tracepoint, {}});
    }

    /// Writes a record with a chain. A cookie defers its user half.
    void chain(int cpu, cctrace_record_type type, std::uint64_t value, Frames user,
               Frames kernel = {}, std::uint64_t cookie = 0)
    {
        cctrace_sample record = next;
        record.value = value;
        record.cookie = cookie;
        record.kernel_ending = kernel.empty() ? CCTRACE_ENDING_NONE : CCTRACE_ENDING_COMPLETE;
        record.user_ending = cookie != 0 ? CCTRACE_ENDING_DEFERRED : CCTRACE_ENDING_COMPLETE;
        record.nr_kernel = kernel.size();
        record.nr_user = user.size();
        record.raw_size = fields.size();
        kernel.insert(kernel.end(), user.begin(), user.end());
        cpus[cpu].write(type, record, kernel, fields);
    }

    void sample(const Frames& user, const Frames& kernel = {}, std::uint64_t cookie = 0)
    {
        chain(0, CCTRACE_RECORD_SAMPLE, 1, user, kernel, cookie);
    }

    void result(int cpu, std::uint64_t cookie, const Frames& frames)
    {
        const auto count = static_cast<__u32>(frames.size());
        cpus[cpu].write(CCTRACE_RECORD_RESULT, cctrace_result{{}, cookie, count, 0, {}}, frames);
    }

    void symbol(std::uint64_t frame, std::uint64_t address, std::string_view text)
    {
        cpus[0].write(CCTRACE_RECORD_SYMBOL, cctrace_symbol_record{{}, frame, address}, {}, text);
    }

    /// Asleep from 100 to 400, then runnable until 450.
    void wait(int cpu, std::uint64_t id, std::uint64_t waker_time = 0, __u16 flags = 0)
    {
        cpus[cpu].write(
            CCTRACE_RECORD_WAIT,
            cctrace_wait{
                {0, 0, flags}, id, 100, 400, 450, waker_time, worker, CCTRACE_STATE_SLEEPING, 0});
    }

    /// A function of two units on one line, with a name of two bytes and no file.
    void code(int cpu, std::uint64_t frame, std::string_view name)
    {
        const cctrace_code_record record{{}, frame, 2, 7, CCTRACE_RUNTIME_PYTHON, 2, 1, 2, 0, 1};
        cpus[cpu].write(CCTRACE_RECORD_CODE, record, {},
                        std::string(name) + std::string(6, '\0') + '\x81');
    }

    void pass() { transcriber.pass(rings); }

    std::vector<Sample> finish()
    {
        pass();
        pass();
        writer.finish();
        recording.emplace(fmt::format("/proc/self/fd/{}", file.get()));
        std::vector<Sample> samples;
        recording->for_each_sample([&](const Sample& one) { samples.push_back(one); });
        return samples;
    }

    /// "app:10 app:20? complete"
    std::string text(const HalfChain& half) const
    {
        std::string words;
        for (const LocationId id : recording->frames(half.stack)) {
            const Location& at = recording->locations()[id];
            words += fmt::format("{}:{:x}{}{} ", recording->files()[at.file].path, at.address,
                                 at.exact ? "!" : "", at.guessed ? "?" : "");
        }
        return words + std::string(name_of(half.ending));
    }

    cctrace_sample next{{}, 1000, 0, 0, worker, 0, 0, 0, 0, 0, 0};
    std::string fields;
    std::array<FakeRing, 2> cpus{FakeRing(1 << 20), FakeRing()};
    std::vector<Ring> rings{cpus[0].reader(0), cpus[1].reader(1)};
    UniqueFd file{::memfd_create("recording", 0)};
    Writer writer{UniqueFd(::dup(file.get())), {}};
    Transcriber transcriber{writer, {.samples = {1}, .waits = 0}, describe};
    std::optional<Recording> recording;
};

} // namespace

TEST_CASE_METHOD(Session, "a sample keeps its frames, their flags, its thread and its fields")
{
    fields = "raw!!";
    chain(1, CCTRACE_RECORD_SAMPLE, 7,
          {user_frame(jit, 0x10) | CCTRACE_FRAME_EXACT,
           user_frame(app, 0x20) | CCTRACE_FRAME_GUESSED},
          {kernel_frame(0xffff'ffff'8100'0040)});
    const Sample sample = finish().at(0);

    CHECK(text(sample.chain.kernel) == "[kernel.kallsyms]:ffffffff81000040 complete");
    CHECK(text(sample.chain.user) == "jit:7f0000000010! app:20? complete");
    CHECK(std::tuple(sample.event, sample.cpu, sample.time, sample.period) ==
          std::tuple(1, 1, 1000, 7));
    const Thread& thread = recording->threads()[sample.thread];
    CHECK(std::tuple(thread.pid, thread.tid, thread.comm) == std::tuple(10, 11, "worker"));
    recording->for_each_sample([&](const Sample& one) {
        CHECK(std::ranges::equal(one.fields, std::as_bytes(std::span(fields))));
    });
}

TEST_CASE_METHOD(Session, "a thread is defined once for each name, however its ids collide")
{
    for (int round = 0; round < 2; ++round) {
        for (const cctrace_thread thread :
             {worker, {10, 11, "renamed"}, {10, 11 + 1024, "worker"}, cctrace_thread{}}) {
            next.thread = thread;
            sample({});
        }
    }
    const auto samples = finish();
    CHECK(recording->threads().size() == 4);
    REQUIRE(samples.size() == 8);
    for (std::size_t index = 0; index < samples.size(); ++index)
        CHECK(samples[index].thread == index % 4);
}

TEST_CASE_METHOD(Session, "stacks that collide in the cache each keep their own frames")
{
    constexpr std::uint64_t stacks = 10'000;
    for (int round = 0; round < 2; ++round, pass()) {
        for (std::uint64_t index = 0; index < stacks; ++index)
            sample({user_frame(app, index % 100), user_frame(app, index / 100)});
    }
    std::uint64_t index = 0;
    std::uint64_t right = 0;
    for (const Sample& one : finish()) {
        right += text(one.chain.user) ==
                 fmt::format("app:{:x} app:{:x} complete", index % 100, index % stacks / 100);
        ++index;
    }
    CHECK(right == 2 * stacks);
    CHECK(recording->locations().size() == 100);
}

TEST_CASE_METHOD(Session, "a result joins its samples from any ring, before or after them")
{
    result(1, 1, {user_frame(app, 0xa)});
    pass();
    for (const std::uint64_t cookie : {1, 2, 2, 3})
        sample({}, {}, cookie);
    pass();
    result(1, 2, {user_frame(app, 0xb)});

    const auto samples = finish();
    CHECK(text(samples.at(0).chain.user) == "app:a complete");
    CHECK(text(samples.at(1).chain.user) == "app:b complete");
    CHECK(text(samples.at(2).chain.user) == "app:b complete");
    CHECK(text(samples.at(3).chain.user) == "result lost");
}

TEST_CASE_METHOD(Session, "a named frame has the name that was valid when it was written")
{
    constexpr std::uint64_t key = CCTRACE_FRAME_NAMED | 9;
    for (const char* text : {"old+0xf/0x40 [one]", "old+0xf/0x40 [one]", "new+0x1f/0x40 [two]"}) {
        symbol(key, 0xffff'ffff'c000'0030, text);
        sample({}, {key});
    }
    const auto samples = finish();
    const auto name = [&](int index) {
        return recording->name(recording->frames(samples.at(index).chain.kernel.stack).at(0));
    };
    CHECK(samples.at(0).chain.kernel.stack == samples.at(1).chain.kernel.stack);
    CHECK(text(samples.at(0).chain.kernel) == "[one]:ffffffffc0000030 complete");
    CHECK(name(0).symbol == "old");
    CHECK(name(0).start == 0xffff'ffff'c000'0020);
    CHECK(text(samples.at(2).chain.kernel) == "[two]:ffffffffc0000030 complete");
    CHECK(name(2).symbol == "new");
}

TEST_CASE_METHOD(Session, "a retired frame gets a new location, which is handed on for naming")
{
    const Frames frames{user_frame(jit, 1), user_frame(app, 2)};
    sample(frames);
    pass();
    CHECK(transcriber.frames().take_seen().locations.size() == 2);
    transcriber.frames().retire(std::span(frames).first(1));
    sample(frames);

    const auto samples = finish();
    CHECK(recording->frames(samples.at(0).chain.user.stack) == std::vector<LocationId>{0, 1});
    CHECK(recording->frames(samples.at(1).chain.user.stack) == std::vector<LocationId>{2, 1});
    const SeenCode seen = transcriber.frames().take_seen();
    CHECK(seen.files.empty());
    CHECK(seen.locations.size() == 1);
}

TEST_CASE_METHOD(Session, "a wait joins its chain and its true waker, whichever ring has which")
{
    const int chain_cpu = GENERATE(0, 1);
    const int waker_cpu = GENERATE(0, 1);
    const int wait_cpu = GENERATE(0, 1);
    // A pass can read a ring just before the parts are written, and the next just after the wait.
    const bool wait_is_read_first = GENERATE(false, true);
    if (wait_is_read_first) {
        wait(wait_cpu, 77, 400);
        pass();
    }
    chain(chain_cpu, CCTRACE_RECORD_WAIT_CHAIN, 77, {}, {}, 1);
    next.thread = {20, 21, "waker"};
    for (const std::uint64_t time : {398, 400, 399}) {
        next.time = time;
        chain(waker_cpu, CCTRACE_RECORD_WAKER, 77, {user_frame(app, time)});
    }
    if (!wait_is_read_first)
        wait(wait_cpu, 77, 400);
    result(wait_cpu, 1, {user_frame(app, 0xa)});

    const auto samples = finish();
    REQUIRE(samples.size() == 1);
    const Sample& one = samples[0];
    CHECK(std::tuple(one.event, one.cpu, one.time, one.period, one.runnable) ==
          std::tuple(0, chain_cpu, 100, 350, 50));
    CHECK(recording->threads()[one.thread].comm == "worker");
    CHECK(text(one.chain.user) == "app:a complete");
    REQUIRE(one.has_waker);
    CHECK(recording->threads()[one.waker.thread].comm == "waker");
    CHECK(text(one.waker.chain.user) == "app:190 complete");
}

TEST_CASE_METHOD(Session, "a wait whose parts never come keeps its time and says what is lost")
{
    wait(0, 1, 400);
    const auto samples = finish();
    REQUIRE(samples.size() == 1);
    CHECK(samples[0].period == 350);
    CHECK(text(samples[0].chain.user) == "result lost");
    CHECK_FALSE(samples[0].has_waker);
}

TEST_CASE_METHOD(Session, "a short wait has no sample")
{
    chain(0, CCTRACE_RECORD_WAIT_CHAIN, 1, {user_frame(app, 1)});
    wait(1, 1, 0, CCTRACE_RECORD_F_SHORT);
    CHECK(finish().empty());
}

TEST_CASE_METHOD(Session, "a record of a later version is skipped")
{
    cpus[0].write(static_cast<cctrace_record_type>(15), next);
    sample({user_frame(app, 1)});
    CHECK(finish().size() == 1);
}

TEST_CASE_METHOD(Session, "a sample that claims more than it holds is an error")
{
    SECTION("frames")
    {
        next.nr_user = 1;
    }
    SECTION("an event")
    {
        next.event = 1;
    }
    cpus[0].write(CCTRACE_RECORD_SAMPLE, next);
    CHECK_THROWS_WITH(pass(), ContainsSubstring("malformed record"));
}

TEST_CASE_METHOD(Session, "a result waits for a code record that is in a later ring")
{
    constexpr std::uint64_t function = CCTRACE_FRAME_INTERPRETED | CCTRACE_FRAME_EXACT | 0x500;
    sample({}, {}, 1);
    result(0, 1, {function + 1, function, user_frame(app, 0x10)});
    code(1, function, "\x3b\x04");

    const std::vector<Sample> samples = finish();
    const std::vector<LocationId> frames = recording->frames(samples.at(0).chain.user.stack);
    REQUIRE(frames.size() == 3);
    CHECK(frames[0] == frames[1]);
    CHECK(recording->name(frames[0]).symbol == "л");
    CHECK(recording->name(frames[0]).source.at(0).line == 7);
    CHECK(recording->files()[recording->locations()[frames[0]].file].kind == FileKind::python);
}
