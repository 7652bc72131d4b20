// SPDX-License-Identifier: GPL-2.0-only
#include "base/error.hpp"
#include "profile/fields.hpp"
#include "recording/writer.hpp"
#include "spans/event_pair.hpp"
#include "tests/support/catch.hpp"
#include "transcribe/span_joiner.hpp"

#include <sys/mman.h>

namespace cctrace {

TEST_CASE("a pair of events is split at its dots and its field")
{
    const auto parts = [](std::string_view text) {
        const EventPair pair = EventPair::parse(text).value();
        return pair.begin + '|' + pair.end + '|' + pair.begin_field + '|' + pair.end_field;
    };
    CHECK(parts("a:b..c:d") == "a:b|c:d||");
    CHECK(parts("a:b .. c:d @ id") == "a:b|c:d|id|id");
    CHECK(parts("a:b..c:d@pid=next_pid") == "a:b|c:d|pid|next_pid");
    CHECK(parts("uprobe:../x:f..uprobe:../y@2/x:g") == "uprobe:../x:f|uprobe:../y@2/x:g||");
    CHECK(parts("kprobe:f..kprobe:g now=@jiffies") == "kprobe:f|kprobe:g now=@jiffies||");
    CHECK(!EventPair::parse("uprobe:../x:f"));
    for (const char* text : {"a:b..", "..a:b", "a:b..c:d@", "a:b..c:d@x="})
        CHECK_THROWS_AS(EventPair::parse(text), Error);
}

TEST_CASE("growth keeps its sum in a bounded number of steps")
{
    GrowthTable table;
    for (Nanoseconds second = 0; second < 100'000; ++second)
        table.add({1, 1, (5000 + second) * 1'000'000'000}, 3);
    std::int64_t sum = 0;
    for (const auto& [key, bytes] : table.changes())
        sum += bytes;
    CHECK(sum == 300'000);
    CHECK(table.changes().size() <= GrowthTable::most_steps + 1);
    CHECK(table.changes().size() >= GrowthTable::most_steps / 2);
}

TEST_CASE("a span waits for its chain, and has the fields of both ends")
{
    const SpanTable table{CCTRACE_SPANS_THREAD,
                          {{3,
                            {"slow:x", "\tfield:int id;\toffset:0;\tsize:4;\tsigned:1;\n"
                                       "\tfield:char name[4];\toffset:4;\tsize:4;\tsigned:0;\n"}}},
                          {{4, {"", "\tfield:u8 id;\toffset:0;\tsize:1;\tsigned:0;\n"}},
                           {5, {"", "\tfield:u8 id;\toffset:1;\tsize:1;\tsigned:0;\n"}}}};
    struct {
        cctrace_span span{.record = {sizeof(cctrace_span) + 16, 0, 0},
                          .begin = 100,
                          .end = 350,
                          .chain = 9,
                          .key = 0,
                          .bytes = 0,
                          .thread = {1, 2, "app"},
                          .cpu = 0,
                          .table = 0,
                          .event = 3,
                          .end_event = 5,
                          .begin_size = 8,
                          .end_size = 2};
        int id = -7;
        char name[4] = {'a', '\n', 'c', 'd'};
        std::uint8_t end[8] = {1, 200};
    } record;

    const UniqueFd file(::memfd_create("spans", 0));
    Writer writer(duplicate(file.get()), {});
    ThreadInterner threads(writer);
    SpanJoiner joiner(writer, threads, {table}, {});
    joiner.add_span(record.span);
    record.span.chain = 10;
    joiner.add_span(record.span);
    joiner.end_pass();
    joiner.add_chain(9, {{}, {empty_stack, Ending::DEPTH_LIMIT}});
    joiner.end_pass();
    record.span.chain = 0;
    record.span.event = 4;
    CHECK_THROWS_AS(joiner.add_span(record.span), Error);
    writer.finish();

    ::lseek(file.get(), 0, SEEK_SET);
    const Recording recording(duplicate(file.get()), "spans");
    std::vector<Ending> endings;
    recording.for_each_sample([&](const Sample& sample) {
        CHECK(sample.period == 250);
        CHECK(FieldDecoder(recording.events()[sample.event]).text(sample.fields) ==
              "id=-7 name=a\\x0acd end_id=200 open=0");
        endings.push_back(sample.chain.user.ending);
    });
    CHECK(endings == std::vector{Ending::DEPTH_LIMIT, Ending::RESULT_LOST});
}

} // namespace cctrace
