// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/perf_map.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/scratch.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <random>

namespace cctrace {
namespace {

const std::string file = "tmp/perf-7.map";

/// The root directory of a process whose pid is 7.
struct Process : Scratch {
    Process() { run("mkdir tmp"); }

    std::string at(std::uint64_t address) const { return map.name(address, true).symbol; }

    PerfMap map{UniqueFd(::open(path().c_str(), O_PATH)), file};
};

TEST_CASE_METHOD(Process, "perf map lines are read as each runtime writes them")
{
    write(file, "1000 10 JS:*fib /app/main.js:3:13\n"
                "0x0000000000002000 0x0000000000000010 int Main.run(java.lang.String[], int)\n"
                "\n"
                "000000000000300A 10 void [App] Program::Main(string[])[Tier1]\r\n"
                "\r\n"
                "  4000\t10\t py::work:/srv/job.py  \n"
                "this is no entry\n"
                "5000 0 empty\n"
                "ffffffffffffff00 1000 wraps\n"
                "6000 10\n"
                "7000 10 last\n");
    CHECK(map.refresh());
    CHECK(at(0x100f) == "JS:*fib /app/main.js:3:13");
    CHECK(at(0x2000) == "int Main.run(java.lang.String[], int)");
    CHECK(at(0x300a) == "void [App] Program::Main(string[])[Tier1]");
    CHECK(at(0x4000) == "py::work:/srv/job.py");
    CHECK(at(0x7000) == "last");
    for (const std::uint64_t address : {0xfffUL, 0x1010UL, 0x5000UL, 0x6000UL, ~0xfUL})
        CHECK(at(address).empty());
    CHECK(map.name(0x1010, false).start == 0x1000);
    CHECK(map.name(0x1000, false).symbol.empty());
}

TEST_CASE_METHOD(Process, "blank lines between all entries do not use up a perf map")
{
    std::string text;
    for (unsigned i = 1; i <= 150'000; ++i)
        text += fmt::format("{:x} 1 f{}\n\n", i, i);
    write(file, text);
    map.refresh();
    CHECK(at(150'000) == "f150000");
}

TEST_CASE_METHOD(Process, "a perf map is followed as it changes")
{
    CHECK_FALSE(map.refresh());
    CHECK_FALSE(map.found());
    write(file, "1000 10 first\n2000 10 sec");
    CHECK(map.refresh());
    CHECK(at(0x2000).empty());
    CHECK_FALSE(map.refresh());

    SECTION("a half-written line counts once it is whole")
    {
        append(file, "ond\n");
    }
    SECTION("it is written again")
    {
        write(file, "2000 10 second\n3000 10 third, which makes it longer\n");
    }
    SECTION("it is replaced")
    {
        run("rm " + file);
        write(file, "2000 10 second\n");
    }
    SECTION("it is deleted")
    {
        append(file, "ond\n");
        run("rm " + file);
    }
    SECTION("room at its end is filled later")
    {
        run("truncate -s 1M " + file);
        CHECK_FALSE(map.refresh());
        write(file, "1000 10 first\n2000 10 second\n");
    }
    CHECK(map.refresh());
    CHECK(at(0x1000) == "first");
    CHECK(at(0x2000) == "second");
}

TEST_CASE_METHOD(Process, "in a perf map, the latest line for each byte holds")
{
    std::mt19937 random(3);
    std::vector<std::string> expected(300);
    for (unsigned round = 0; round < 100; ++round) {
        std::string text;
        for (unsigned line = 0; line < 3; ++line) {
            const unsigned start = random() % 250;
            const unsigned size = random() % 50;
            const std::string name = fmt::format("f {} {}", round, line);
            std::fill_n(expected.begin() + start, size, fmt::format("{} from {}", name, start));
            text += fmt::format("{:x} {:x} {}\n", start, size, name);
        }
        const std::size_t cut = random() % text.size();
        for (const std::string& piece : {text.substr(0, cut), text.substr(cut)}) {
            append(file, piece);
            map.refresh();
        }
        std::vector<std::string> found(expected.size());
        for (std::uint64_t address = 0; address < found.size(); ++address) {
            if (const CodeName name = map.name(address, true); !name.symbol.empty())
                found[address] = fmt::format("{} from {}", name.symbol, name.start);
        }
        REQUIRE(found == expected);
    }
}

TEST_CASE_METHOD(Process, "only a regular file is taken for a perf map")
{
    write("tmp/other", "1000 10 secret\n");
    run(GENERATE("ln -s other ", "ln -s /tmp/other ", "mkfifo ", "mkdir ") + file);
    CHECK_FALSE(map.refresh());
    CHECK_FALSE(map.found());
}

TEST_CASE_METHOD(Process, "a link in the way to a perf map does not lead out of the root")
{
    const Scratch outside;
    outside.write("perf-7.map", "1000 10 secret\n");
    run("rmdir tmp && ln -s " + outside.path() + " tmp");
    CHECK_FALSE(map.refresh());

    run("ln -sfn /var/tmp tmp");
    write("var/tmp/perf-7.map", "1000 10 inside\n");
    CHECK(map.refresh());
    CHECK(at(0x1000) == "inside");
}

TEST_CASE_METHOD(Process, "a huge perf map keeps its first names")
{
    write(file, "1000 10 first\n");
    SECTION("a terabyte of zeros")
    {
        run("truncate -s 1T " + file);
    }
    SECTION("endless junk")
    {
        run("yes junk | head -n 200000 >>" + file + " && echo 1000 10 late >>" + file);
    }
    SECTION("a very long line")
    {
        append(file, "2000 10 " + std::string(1 << 20, 'x') + '\n');
        map.refresh();
        CHECK(at(0x2000) == std::string(4096 - 8, 'x'));
    }
    map.refresh();
    CHECK(at(0x1000) == "first");
}

TEST_CASE("the perf map that node writes is read")
{
    const Scratch scratch;
    const std::string pid = scratch.run("node --perf-basic-prof --interpreted-frames-native-stack "
                                        "-e 'function tally() {}; tally(); "
                                        "console.log(String(process.pid))'");
    scratch.run(fmt::format("mkdir tmp && mv /tmp/perf-{}.map {}", std::stoi(pid), file));
    const std::string line = scratch.run("grep -a tally " + file + " | tail -n 1");
    PerfMap map(UniqueFd(::open(scratch.path().c_str(), O_PATH)), file);
    REQUIRE(map.refresh());
    CHECK_THAT(map.name(std::stoull(line, nullptr, 16) + 1, true).symbol,
               ContainsSubstring("tally [eval]:1"));
}

} // namespace
} // namespace cctrace
