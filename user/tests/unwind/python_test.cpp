// SPDX-License-Identifier: GPL-2.0-only
// The real interpreter judges the reader of its frames and of its line tables.
#include "base/text.hpp"
#include "runtimes/interpreted_code.hpp"
#include "stepper.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/scratch.hpp"

#include <regex>
#include <sstream>

using namespace cctrace;
using namespace cctrace::test;

namespace {

/// PYTHONS may name more of them.
Names interpreters()
{
    Names all = split(environment("PYTHONS"), " ");
    std::erase(all, "");
    all.emplace_back("/usr/bin/python3");
    return all;
}

constexpr auto calls_of_every_kind = R"(import os, signal
def lazy():
    yield 1
def key(_):
    return sum(lazy())
def inner():
    return [*map(key, [1])]
class Thing:
    def __init__(self):
        inner()
def outer():
    Thing()
for round in range(200):
    if round == 198:
        signal.raise_signal(signal.SIGTRAP)
    outer()
os.execv("/bin/true", ["true"])
)";

/// For each function of a module: its first line, its table, and the line of each unit.
constexpr auto print_tables = R"(
import argparse, sys
def show(code):
    lines = [line or 0 for start, end, line in code.co_lines() for _ in range(start, end, 2)]
    print(code.co_firstlineno, len(code.co_linetable), *code.co_linetable, *lines)
    for inner in code.co_consts:
        if isinstance(inner, type(code)):
            show(inner)
show(compile(open(argparse.__file__).read() + "\n" * 5000 + "x = 1", "", "exec"))
)";

} // namespace

TEST_CASE("at no instruction of the interpreter is a Python frame wrong or silently missing")
{
    const std::string python = GENERATE(from_range(interpreters()));
    INFO(python);
    const Steps steps = step_through({python, "-ISc", calls_of_every_kind}, Span::between_marks);
    CHECK(list_of(steps.wrong) == "");

    // A frame that is starting is at its `def`, and one that is being made may have no line yet.
    const std::regex expected("(((((lazy:[023] )?key:5|key:4|lazy:[02] key:5) inner:7|inner:[67]) "
                              "Thing.__init__:10|Thing.__init__:(9|10)) outer:12 <module>:16|"
                              "outer:1[12] <module>:16|<module>:1[3-7]) ");
    std::size_t whole = 0;
    for (const auto& [chain, count] : steps.interpreted) {
        INFO(chain);
        CHECK(std::regex_match(chain, expected));
        whole += count;
    }
    CHECK(
        steps.interpreted.contains("lazy:3 key:5 inner:7 Thing.__init__:10 outer:12 <module>:16 "));
    CHECK(whole >= 5000);
    CHECK(whole >= steps.total * 0.98);
}

TEST_CASE("each unit of bytecode has the line that the interpreter gives it")
{
    const std::string python = GENERATE(from_range(interpreters()));
    const Scratch folder;
    folder.write("tables.py", print_tables);
    std::size_t units = 0;
    for (const std::string& text : lines_of(folder.run(python + " tables.py"))) {
        std::istringstream numbers(text);
        InterpretedCode code;
        std::size_t size = 0;
        numbers >> code.first_line >> size;
        for (unsigned byte = 0; code.line_table.size() < size && numbers >> byte;)
            code.line_table += static_cast<char>(byte);

        std::vector<std::uint32_t> expected;
        std::vector<std::uint32_t> found;
        for (std::uint32_t line = 0; numbers >> line; expected.push_back(line))
            found.push_back(code.line_of(found.size()));
        REQUIRE(found == expected);
        CHECK(code.line_of(found.size()) == 0);
        units += found.size();
    }
    CHECK(units > 10'000);
}
