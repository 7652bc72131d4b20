// SPDX-License-Identifier: GPL-2.0-only
#include "base/file.hpp"
#include "runtimes/hotspot.hpp"
#include "symbols/jit_dump.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/scratch.hpp"
#include "tests/symbols/jit_dump_bytes.hpp"

#include <fcntl.h>
#include <fmt/core.h>

namespace cctrace {
namespace {

using namespace jit_dump;

struct Dump : Scratch {
    void add(const std::string& bytes)
    {
        append("jit-1.dump", bytes);
        if (!reader)
            reader.emplace(open_regular(*this / "jit-1.dump"));
        reader->refresh();
    }

    /// "TIME NAME+OFFSET FILE:LINE; ..."
    [[nodiscard]] std::string at(std::uint64_t address, bool exact = true) const
    {
        std::string text;
        for (const auto& [since, name] : reader.value().history(address, exact)) {
            text += fmt::format("{} {}+{}", since, name.symbol, address - name.start);
            for (const SourceFrame& frame : name.source)
                text += fmt::format(" {}:{}", frame.file, frame.line);
            text += "; ";
        }
        return text;
    }

    std::optional<JitDump> reader;
};

TEST_CASE_METHOD(Dump, "an address has the names of all the code that was loaded or moved there")
{
    add(header() + lines(100, {{104, 7, "a.js"}, {110, 9, "\xff"}}) + load(10, 100, 20, "f", 1) +
        record(4, 0, "unwinding") + load(30, 90, 5000, "g", 2) + move(20, 108, 20, 1));
    CHECK(at(89) == "");
    CHECK(at(100) == "10 f+0; 30 g+10; ");
    CHECK(at(112) == "10 f+12 a.js:9; 20 f+4 a.js:7; 30 g+22; ");
    CHECK(at(110, false) == "10 f+10 a.js:7; 20 f+2; 30 g+20; ");
    CHECK(at(5089) == "30 g+4999; ");
    CHECK(at(5090) == "");
}

TEST_CASE_METHOD(Dump, "V8's lines are 64 bytes off, and some are spoilt or are of bytecode")
{
    const std::string spoilt("\x12\x34\0\0\0\0\0\0garbage!", 16);
    const std::string entries = lines(100, {{164, 7, spoilt + "t/a.js"},
                                            {166, 8, "node:events"},
                                            {168, 9, spoilt + "t/b.js"},
                                            {170, 3, "/srv/some/project/a.js"}});
    add(header(0xdeadbeef) + entries + load(1, 100, 8, "JS:*f /srv/some/project/a.js:1:2"));
    using Catch::Matchers::EndsWith;
    CHECK_THAT(at(100), EndsWith("+0 /srv/some/project/a.js:7; "));
    CHECK_THAT(at(102), EndsWith("+2 node:events:8; "));
    CHECK_THAT(at(104), EndsWith("+4; "));
    CHECK_THAT(at(106), EndsWith("+6 /srv/some/project/a.js:3; "));

    add(entries + load(2, 100, 8, "JS:^f /srv/some/project/a.js:1:2"));
    CHECK_THAT(at(100), EndsWith("2 JS:^f /srv/some/project/a.js:1:2+0; "));
}

TEST_CASE_METHOD(Dump, "a jitdump record counts once all of it is written")
{
    const std::string bytes = header() + load(1, 100, 8, "f");
    for (const char byte : bytes.substr(0, bytes.size() - 1)) {
        add({byte});
        REQUIRE(at(100) == "");
    }
    add({bytes.back()});
    CHECK(at(100) == "1 f+0; ");
}

TEST_CASE_METHOD(Dump, "an address gets no name rather than one that may be wrong")
{
    SECTION("if the times are of another clock")
    {
        add(header(0, 1) + load(1, 100, 8, "f") + load(2, 104, 8, "g"));
        CHECK(at(100) == "1 f+0; ");
        CHECK(at(104) == "");
    }
    SECTION("if it is used too often")
    {
        std::string bytes = header();
        for (std::size_t time = 1; time < JitDump::longest_history + 10; ++time)
            bytes += load(time, 100, 8, "f");
        add(bytes);
        CHECK_THAT(at(100), Catch::Matchers::EndsWith("1024 f+0; 1025 +0; "));
    }
    SECTION("if the file is something else")
    {
        add("DTiJ"[0] + header() + load(1, 100, 8, "f"));
        CHECK(at(100) == "");
    }
}

TEST_CASE("a JVM is told to keep frame pointers, unless it does")
{
    const auto [options, advised] =
        GENERATE(std::pair("-Xmx1g", true), std::pair("-XX:+PreserveFramePointer", false),
                 std::pair("-XX:+PreserveFramePointer -XX:-PreserveFramePointer", true));
    const Scratch root;
    root.write("tmp/hsperfdata_ann/7", options);
    const UniqueFd folder(::open(root.path().c_str(), O_PATH));
    JvmCheck check(folder.get(), "tmp/perf-7.map");
    CHECK(check.advice() == "");

    root.append("tmp/hsperfdata_ann/7", " sun.rt.javaCommand");
    CHECK(check.advice().ends_with("java -XX:+PreserveFramePointer") == advised);
    CHECK(JvmCheck(folder.get(), "tmp/perf-8.map").advice() == "");
}

} // namespace
} // namespace cctrace
