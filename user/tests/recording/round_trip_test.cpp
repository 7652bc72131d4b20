// SPDX-License-Identifier: GPL-2.0-only
#include "recording/format/format.hpp"
#include "recording/time_order.hpp"
#include "tests/recording/recordings.hpp"
#include "tests/support/catch.hpp"
#include "views/summary_text.hpp"

#include <fcntl.h>

#include <random>

namespace cctrace::test {

TEST_CASE("definitions read back as they were written")
{
    const MemoryFile file;
    Writer writer(file.open(), {"cctrace record -a", "host", "6.1.0", "1.0", 1'700'000'000, 512});
    writer.add_event({"kmem:kfree", EventKind::tracepoint, "name: kfree\n"});
    writer.add_file({FileKind::kernel, "[kernel.kallsyms]", {}, {}});
    const FileId app = writer.add_file({FileKind::jit, "early", {}, {}});
    const LocationId named = writer.add_location({app, 0x1234, true, false});
    const LocationId nameless = writer.add_location({0, 0xffffffff81000010, false, true});
    const ThreadId thread = writer.add_thread({7, 8, std::string("a\0\xff", 3)});
    writer.name(named, {"first", 0, {}});
    writer.set_progress({1, 2, {{"fired", 3}, {"gone", 4}}});
    writer.flush();
    writer.update_file(app, {FileKind::elf, "/bin/app", "abcd", "layout"});
    writer.name(named, {"second", 0x1200, {{"inner", "a.h", 3}, {"second", "a.c", 40}}});
    writer.note_rule(named, "cfa=rsp+8");
    writer.add_thread_times({thread, 1, 2, 3, 4, 5, 6, 7, 8, 9});
    writer.set_progress({1, 9, {{"fired", 30}}});
    writer.finish();
    CHECK(writer.size() == file.bytes().size());

    const Recording recording(file.path());
    const Header& header = recording.header();
    CHECK(std::tie(header.command_line, header.hostname, header.kernel_release, header.tool_version,
                   header.unix_time, header.max_stack) ==
          std::tuple("cctrace record -a", "host", "6.1.0", "1.0", 1'700'000'000U, 512U));
    const Event& event = recording.events()[0];
    CHECK(std::tie(event.name, event.kind, event.format) ==
          std::tuple("kmem:kfree", EventKind::tracepoint, "name: kfree\n"));
    REQUIRE(recording.files().size() == 2);
    const File& read = recording.files()[app];
    CHECK(std::tie(read.kind, read.path, read.build_id, read.layout) ==
          std::tuple(FileKind::elf, "/bin/app", "abcd", "layout"));
    const Location& location = recording.locations()[named];
    CHECK(std::tie(location.file, location.address, location.exact, location.guessed) ==
          std::tuple(app, 0x1234U, true, false));
    CHECK(recording.threads()[thread].comm == std::string("a\0\xff", 3));

    const CodeName& name = recording.name(named);
    CHECK(std::tie(name.symbol, name.start) == std::tuple("second", 0x1200U));
    REQUIRE(name.source.size() == 2);
    CHECK(std::tie(name.source[0].function, name.source[0].file, name.source[0].line) ==
          std::tuple("inner", "a.h", 3U));
    CHECK(recording.name(nameless).symbol.empty());
    CHECK(recording.name(nameless).start == 0xffffffff81000010);
    CHECK(recording.rule(named) == "cfa=rsp+8");
    CHECK(recording.rule(nameless).empty());

    REQUIRE(recording.thread_times().size() == 1);
    const ThreadTimes& times = recording.thread_times()[0];
    CHECK(std::vector{times.begin, times.end, times.running, times.runnable, times.sleeping,
                      times.uninterruptible, times.paused, times.short_waits,
                      times.short_wait_time} ==
          std::vector<std::uint64_t>{1, 2, 3, 4, 5, 6, 7, 8, 9});
    CHECK(recording.progress().end == 9);
    CHECK(recording.progress().counters == decltype(Progress::counters){{"fired", 30}});
    CHECK(!recording.damage().cut);
    CHECK(recording.damage().corrupt_chunks == 0);
}

TEST_CASE("random samples read back as they were written, with the writer's summary")
{
    // The last is large enough for chunks that the writer closes by itself.
    const auto [seed, count, batch] = GENERATE(table<unsigned, std::size_t, std::size_t>(
        {{1, 1, 1}, {2, 300, 1}, {3, 2'000, 77}, {4, 20'000, 1'000'000}}));
    CAPTURE(seed);
    RandomRecording made(seed, count, batch);
    const Recording recording = read(made.bytes);
    CHECK((plain_samples(recording) == made.samples));

    const Summary summary = recording.summary();
    CHECK(summary.samples() == count);
    CHECK(summary.by_quality == made.summary.by_quality);
    CHECK(summary.kernel_endings == made.summary.kernel_endings);
    CHECK(summary.user_endings == made.summary.user_endings);
    CHECK(summary_text(summary) == summary_text(made.summary));

    std::vector<PlainSample> by_time;
    recording.for_each_sample_by_time(
        [&](const Sample& sample) { by_time.push_back(plain(recording, sample)); });
    std::ranges::sort(made.samples, {}, &PlainSample::time);
    CHECK((by_time == made.samples));
}

TEST_CASE("sorting by time is stable, and right with any amount of memory")
{
    const std::size_t memory = GENERATE(0, 2'000, 30'000, 1 << 20);
    std::mt19937 random(5);
    std::vector<std::vector<Sample>> chunks(20);
    std::vector<std::pair<Nanoseconds, std::uint64_t>> expected;
    for (std::vector<Sample>& chunk : chunks) {
        chunk.resize(random() % 30);
        for (Sample& sample : chunk) {
            sample.time = random() % 9 == 0 ? ~Nanoseconds{0} : random() % 50;
            sample.period = expected.size();
            expected.emplace_back(sample.time, sample.period);
        }
    }
    std::ranges::sort(expected);

    decltype(expected) visited;
    visit_by_time(
        chunks.size(),
        [&](std::size_t chunk, const auto& visit) { std::ranges::for_each(chunks[chunk], visit); },
        memory, [&](const Sample& sample) { visited.emplace_back(sample.time, sample.period); });
    CHECK(visited == expected);
}

TEST_CASE("the same frames give the same stack, and other frames another")
{
    const MemoryFile file;
    Writer writer(file.open(), {});
    writer.add_file({});
    for (std::uint64_t address = 0; address < 50; ++address)
        writer.add_location({0, address});

    std::mt19937 random(6);
    std::map<std::vector<LocationId>, StackId> ids;
    for (int round = 0; round < 20'000; ++round) {
        std::vector<LocationId> frames(random() % 4);
        std::ranges::generate(frames, [&] { return random() % 50; });
        const StackId id = writer.intern_stack(frames);
        if (ids.try_emplace(frames, id).first->second != id)
            FAIL("a stack has two ids");
    }
    writer.finish();

    const Recording recording(file.path());
    CHECK(ids.at({}) == empty_stack);
    CHECK(std::ranges::all_of(ids, [&](auto& one) { //
        return recording.frames(one.second) == one.first;
    }));
}

TEST_CASE("the writer keeps to the format's limits")
{
    const MemoryFile file;
    Writer writer(file.open(), {});
    writer.add_event({});
    writer.add_thread({});
    const LocationId location = writer.add_location({writer.add_file({})});

    std::vector<LocationId> frames(format::max_stack_depth, location);
    const StackId deepest = writer.intern_stack(frames);
    frames.push_back(location);
    CHECK_THROWS_WITH(writer.intern_stack(frames), ContainsSubstring("lower --max-stack"));

    const std::vector<std::byte> fields(max_fields_size + 1);
    Sample sample;
    sample.fields = fields;
    CHECK_THROWS_WITH(writer.add_sample(sample), ContainsSubstring("no event of over"));

    CodeName name{std::string(1 << 20, 'x'), 0, std::vector<SourceFrame>(1000)};
    name.source.front().function = "innermost";
    name.source.back().function = "holder";
    writer.name(location, name);
    writer.finish();

    const Recording recording(file.path());
    CHECK(recording.frames(deepest).size() == format::max_stack_depth);
    CHECK(recording.name(location).symbol.size() == format::max_string_size);
    REQUIRE(recording.name(location).source.size() == format::max_list_size);
    CHECK(recording.name(location).source.front().function == "innermost");
    CHECK(recording.name(location).source.back().function == "holder");
}

TEST_CASE("the first result of a deferred walk holds, and its stopping point is given once")
{
    const MemoryFile file;
    Writer writer(file.open(), {});
    writer.add_event({});
    writer.add_thread({});
    writer.add_file({});
    const std::vector frames{writer.add_location({0, 1}), writer.add_location({0, 2})};
    Sample sample;
    sample.chain.user = {empty_stack, Ending::DEFERRED, 1};
    writer.add_sample(sample);
    CHECK(writer.summary().user_endings[std::size_t(Ending::RESULT_LOST)] == 1);

    writer.resolve(1, {writer.intern_stack(frames), Ending::BAD_FRAME});
    writer.resolve(1, {empty_stack, Ending::COMPLETE});
    writer.add_sample(sample);
    CHECK(writer.take_stopping_points() == std::vector{frames.back()});
    CHECK(writer.take_stopping_points().empty());
    CHECK(writer.summary().user_endings[std::size_t(Ending::RESULT_LOST)] == 0);
    writer.finish();
    CHECK(Recording(file.path()).summary().user_endings[std::size_t(Ending::BAD_FRAME)] == 2);
}

TEST_CASE("a repeated system call takes a few bytes a sample")
{
    constexpr std::size_t count = 20'000;
    const MemoryFile file;
    Writer writer(file.open(), {});
    writer.add_event({"syscalls:sys_enter_getppid", EventKind::tracepoint, {}});
    writer.add_thread({});
    writer.add_file({});
    std::vector<LocationId> frames;
    for (std::uint64_t address = 0; address < 33; ++address)
        frames.push_back(writer.add_location({0, address}));

    const std::array<std::byte, 12> fields{std::byte{0x7f}};
    std::mt19937 random(7);
    Sample sample;
    sample.fields = fields;
    sample.chain.user = {writer.intern_stack(frames), Ending::COMPLETE};
    for (std::size_t index = 0; index < count; ++index) {
        sample.time += random() % 1'000'000;
        writer.add_sample(sample);
    }
    writer.finish();
    CHECK(writer.size() < 4 * count);
}

TEST_CASE("a full disk is an error, again at each write, and the summary still works")
{
    CHECK_THROWS_WITH(Writer(UniqueFd(::open("/dev/full", O_WRONLY)), {}),
                      ContainsSubstring("No space left") && ContainsSubstring("make room"));

    std::array<int, 2> ends{};
    REQUIRE(::pipe2(ends.data(), O_NONBLOCK) == 0);
    const UniqueFd unread(ends[0]);
    Writer writer{UniqueFd(ends[1]), {}};
    writer.add_event({});
    std::mt19937 random(8);
    Sample sample;
    const auto fill = [&] {
        for (;; sample.time = random())
            writer.add_sample(sample);
    };
    CHECK_THROWS_WITH(fill(), ContainsSubstring("cannot write the recording"));
    CHECK_THROWS_WITH(writer.finish(), ContainsSubstring("cannot write the recording"));
    CHECK(writer.summary().samples() > 0);
}

TEST_CASE("appended names replace earlier ones")
{
    const RandomRecording made(9, 50, 10);
    const bool cut = GENERATE(false, true);
    const MemoryFile file(made.bytes.substr(0, cut ? made.flushes[2] + 40 : made.bytes.size()));
    const Recording before(file.path());
    const std::vector<NamedLocation> names{{0, {"later", 5, {}}}};
    before.append_names(names);

    const Recording after(file.path());
    CHECK(after.name(0).symbol == "later");
    CHECK(after.name(1).symbol == before.name(1).symbol);
    CHECK(after.damage().cut == cut);
    CHECK(after.damage().corrupt_chunks == 0);
    CHECK(plain_samples(after).size() == (cut ? 30 : 50));
    CHECK_THROWS_WITH(before.append_names(names), ContainsSubstring("changed while"));
}

TEST_CASE("names are not appended to a recording that is being written")
{
    const MemoryFile file;
    Writer writer(file.open(), {});
    writer.add_location({writer.add_file({})});
    writer.flush();
    const std::string bytes = file.bytes();
    const std::vector<NamedLocation> names(1);
    CHECK_THROWS_WITH(Recording(file.path()).append_names(names),
                      ContainsSubstring("still being written"));
    CHECK(file.bytes() == bytes);
}

} // namespace cctrace::test
