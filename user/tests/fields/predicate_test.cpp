// SPDX-License-Identifier: GPL-2.0-only
#include "fields/predicate.hpp"
#include "tests/support/catch.hpp"

#include <fnmatch.h>

#include <array>
#include <random>

namespace cctrace {
namespace {

constexpr auto format = "\tfield:int dfd;\toffset:0;\tsize:8;\tsigned:0;\n"
                        "\tfield:size_t count;\toffset:8;\tsize:8;\tsigned:0;\n"
                        "\tfield:short ret;\toffset:16;\tsize:2;\tsigned:1;\n"
                        "\tfield:char tag[2];\toffset:18;\tsize:2;\tsigned:0;\n"
                        "\tfield:__data_loc char[] path;\toffset:20;\tsize:4;\tsigned:0;\n"
                        "\tfield:__rel_loc char[] near;\toffset:24;\tsize:4;\tsigned:0;\n"
                        "\tfield:u32 list[2];\toffset:40;\tsize:8;\tsigned:0;\n"
                        "\tfield:int absent;\toffset:48;\tsize:4;\tsigned:1;\n";

struct Record {
    std::uint64_t dfd = 0xffffff9c;
    std::uint64_t count = 2 << 20;
    std::int16_t ret = -2;
    std::array<char, 2> tag{'o', 'k'};
    std::uint32_t path = 8 << 16 | 28;
    std::uint32_t near = 5 << 16 | 3;
    std::array<char, 12> text{"/a/b*.c"};
};

bool holds(const std::string& expression)
{
    const Predicate predicate = compile_predicate({expression}, fields_of(format), "demo");
    const cct_filter filter = predicate.view();
    REQUIRE(cct_filter_valid(&filter));
    const Record record;
    const cctrace_thread thread{7, 8, "postgres"};
    return predicate.accepts({&thread, &record, sizeof record, 3, 1000});
}

TEST_CASE("a comparison and its opposite")
{
    const std::string expression =
        GENERATE("count == 2097152", "count>1M", "count >= 2MiB", "count <= 0x200000",
                 "count & 010000000", "ret < 0", "ret > -3", "ret == -ENOENT", "ret != 2",
                 "dfd == -100", "tag == ok", "path == \"/a/b*.c\"", "path != '/a/*'",
                 "path ~ \"/a/*.[a-c]\"", "near == b*.c", "comm ~ \"post*\"", "comm !~ x*",
                 "cpu == 3", "pid == 7", "common_pid == 8", "duration == 1us", " \tcount\r\n> 1 ");
    CAPTURE(expression);
    CHECK(holds(expression));
    CHECK_FALSE(holds("!(" + expression + ")"));
}

TEST_CASE("a field that the record is too short for matches nothing")
{
    CHECK_FALSE(holds("absent == 0"));
}

TEST_CASE("and binds tighter than or")
{
    const int bits = GENERATE(range(0, 16));
    const bool a = bits & 1, b = bits & 2, c = bits & 4, d = bits & 8;
    const auto with = [&](const std::string& shape) {
        const auto text = [](bool value) { return value ? "cpu == 3" : "cpu == 4"; };
        return holds(fmt::format(fmt::runtime(shape), text(a), text(b), text(c), text(d)));
    };
    CHECK(with("{} || {} && {} || {}") == (a || (b && c) || d));
    CHECK(with("({} || {}) && !({} || {})") == ((a || b) && !(c || d)));
    CHECK(with("!({} && ({} || !({}))) && {}") == (!(a && (b || !c)) && d));
}

TEST_CASE("a bad expression gets one line that points at the place")
{
    const auto [expression, words] = GENERATE(table<std::string, std::string>({
        {"size > 1", "no such field in '<HERE>size > 1'"},
        {"count = 1", "'count <HERE>= 1'"},
        {"count > ", "expected a whole number"},
        {"count > 1.5", "expected a whole number"},
        {"count > 99999999999999999999", "at most 64 bits"},
        {"count == -1", "unsigned"},
        {"count == \"a\"", ":ustring"},
        {"count && ret", "after a number"},
        {"path > 1", "after text"},
        {"path == \"a", "not closed"},
        {"(ret < 0", "expected ')' in '(ret < 0<HERE>'"},
        {"ret < 0)", "has no '('"},
        {"ret < 0 and cpu == 1", "expected && or ||"},
        {"list == 1", "neither a number nor text"},
        {"", "expected a field"},
        {std::string(100'000, '('), "too deeply"},
        {"path == " + std::string(3000, 'x'), "bytes of text"},
    }));
    CHECK_THROWS_WITH(holds(expression), ContainsSubstring(words) && !ContainsSubstring("\n") &&
                                             ContainsSubstring("demo has dfd, count, ret"));
}

TEST_CASE("the validator refuses a loop, and a glob outside the text")
{
    Predicate predicate = compile_predicate({"cpu == 1 && comm == x"}, {}, "demo");
    SECTION("a loop")
    {
        predicate.tests[1].if_true = 1;
    }
    SECTION("a glob")
    {
        predicate.tests[1].value = predicate.text.size();
    }
    const cct_filter filter = predicate.view();
    CHECK_FALSE(cct_filter_valid(&filter));
}

TEST_CASE("globs match as the C library's do")
{
    std::mt19937 random(1);
    const auto some_of = [&](const std::vector<std::string>& parts) {
        std::string text;
        for (auto count = random() % 6; count != 0; --count)
            text += parts[random() % parts.size()];
        return text;
    };
    std::size_t matches = 0;
    for (int round = 0; round < 20'000; ++round) {
        const std::string glob =
            some_of({"a", "b", "*", "?", "[ab]", "[!a]", "[a-c]", "[]a]", "\\*"});
        const std::string text = some_of({"a", "b", "c", "*", "]"});
        const bool expected = ::fnmatch(glob.c_str(), text.c_str(), 0) == 0;
        matches += expected ? 1 : 0;
        if (cct_glob_matches(glob.c_str(), text.data(), text.size()) != expected)
            FAIL(glob << " on " << text);
    }
    CHECK(matches > 1000);
}

} // namespace
} // namespace cctrace
