// SPDX-License-Identifier: GPL-2.0-only
// Each view is compared with the same sum done the slow way, stack by stack.
#include "tests/support/catch.hpp"
#include "tests/support/recording_builder.hpp"
#include "views/report/report.hpp"

#include <map>
#include <random>
#include <set>

namespace cctrace {
namespace {

using Kind = View::Kind;
/// A stack is a string with one letter for each function, outermost first.
using Weights = std::map<std::string, std::uint64_t>;

/// Few functions, so that most stacks recurse.
Weights random_stacks()
{
    std::mt19937 random(7);
    Weights stacks;
    for (int count = 0; count < 400; ++count) {
        std::string stack(1 + random() % 12, ' ');
        for (char& function : stack)
            function = static_cast<char>('a' + random() % 3);
        stacks[stack] += 1 + random() % 4;
    }
    return stacks;
}

std::vector<Row> rows(const Weights& stacks, const View& view, bool folded = false,
                      Pruning pruning = {.min_percent = 0})
{
    RecordingBuilder builder;
    for (const auto& [stack, weight] : stacks) {
        std::string frames;
        for (const char function : stack)
            frames += {function, ';'};
        builder.add(builder.sample(frames), static_cast<unsigned>(weight));
    }
    const Recording recording = builder.finish();
    const ReportRequest request{.weight = "samples",
                                .views = {view},
                                .histograms = {},
                                .detail = {.folded = folded},
                                .pruning = pruning,
                                .limit = SIZE_MAX};
    return make_report(recording, Filter(recording), request).parts.at(0).sections.at(0).rows;
}

Weights by_path(const std::vector<Row>& rows, std::uint64_t Row::* weight = &Row::total)
{
    Weights paths;
    std::string path;
    for (const Row& row : rows) {
        path = path.substr(0, row.depth) + row.name;
        if (row.*weight != 0)
            REQUIRE(paths.emplace(path, row.*weight).second);
    }
    return paths;
}

/// The weight of each beginning of what `part` takes from each stack.
Weights prefixes(const Weights& stacks, auto part)
{
    Weights sums;
    for (const auto& [stack, weight] : stacks) {
        for (std::string path = part(stack); !path.empty(); path.pop_back())
            sums[path] += weight;
    }
    return sums;
}

std::string reversed(const std::string& stack)
{
    return {stack.rbegin(), stack.rend()};
}

std::string from_first_b(const std::string& stack)
{
    return stack.substr(std::min(stack.find('b'), stack.size()));
}

std::string fold(const std::string& stack)
{
    return by_path(rows({{stack, 1}}, {Kind::top_down}, true), &Row::self).begin()->first;
}

TEST_CASE("the top-down tree has every stack, and the sum of each beginning")
{
    const Weights stacks = random_stacks();
    const auto tree = rows(stacks, {Kind::top_down});
    CHECK(by_path(tree, &Row::self) == stacks);
    CHECK(by_path(tree) == prefixes(stacks, std::identity()));
}

TEST_CASE("the bottom-up tree has the sum of each end")
{
    const Weights stacks = random_stacks();
    CHECK(by_path(rows(stacks, {Kind::bottom_up})) == prefixes(stacks, reversed));
}

TEST_CASE("callers and callees count a recursive stack once")
{
    const Weights stacks = random_stacks();
    CHECK(by_path(rows(stacks, {Kind::callees, "b"})) == prefixes(stacks, from_first_b));
    CHECK(by_path(rows(stacks, {Kind::callers, "b"})) ==
          prefixes(stacks, [](auto& stack) { return from_first_b(reversed(stack)); }));
}

TEST_CASE("each function that a glob matches is a root, with all of its weight")
{
    const auto tree = rows({{"abc", 2}, {"ac", 1}}, {Kind::callers, "[bc]"});
    CHECK(by_path(tree) ==
          Weights{{"c", 3}, {"cb", 2}, {"cba", 2}, {"ca", 1}, {"b", 2}, {"ba", 2}});
}

TEST_CASE("the table of functions is the same whether or not recursion is folded")
{
    const Weights stacks = random_stacks();
    Weights self;
    Weights total;
    for (const auto& [stack, weight] : stacks) {
        self[{stack.back()}] += weight;
        for (const char function : std::set(stack.begin(), stack.end()))
            total[{function}] += weight;
    }
    const auto table = rows(stacks, {Kind::function}, GENERATE(false, true));
    CHECK(by_path(table, &Row::self) == self);
    CHECK(by_path(table) == total);
    CHECK(std::ranges::is_sorted(table, std::greater(), &Row::self));
}

TEST_CASE("folding takes out whole rounds of a loop, and nothing else")
{
    CHECK(fold("mffffg") == "mfg");
    CHECK(fold("mfgfgfgfh") == "mfgfh");
    CHECK(fold("mfgfgfgh") == "mfgfgh");
    CHECK(fold("mabcabcabca") == "mabca");
    CHECK(fold("mfgfhfi") == "mfgfhfi");
    CHECK(fold("aba") == "aba");
}

TEST_CASE("folding neither loses nor invents a call")
{
    const auto calls = [](const std::string& stack) {
        std::set<std::string> pairs;
        for (std::size_t at = 1; at < stack.size(); ++at) {
            if (stack[at] != stack[at - 1])
                pairs.insert(stack.substr(at - 1, 2));
        }
        return pairs;
    };
    for (const auto& [stack, weight] : random_stacks()) {
        CallTree tree;
        NodeId node = root_node;
        for (const char function : stack)
            node = tree.add_folded_node(node, tree.add_frame({tree.add_text({&function, 1})}));
        std::string folded;
        for (const FrameId frame : tree.stack(node))
            folded += tree.text(tree.frames()[frame].function);
        CHECK(calls(folded) == calls(stack));
        CHECK(folded.back() == stack.back());
    }
}

TEST_CASE("a tree leaves out what is light or deep")
{
    const Weights stacks{{"ab", 90}, {"acd", 5}, {"ace", 4}, {"f", 1}};
    CHECK(by_path(rows(stacks, {Kind::top_down}, false, {.min_percent = 5})) ==
          Weights{{"a", 99}, {"ab", 90}, {"ac", 9}, {"acd", 5}});
    CHECK(by_path(rows(stacks, {Kind::top_down}, false, {.min_percent = 0, .max_depth = 1})) ==
          Weights{{"a", 99}, {"f", 1}});
    // The share is of the function, so a rare one still shows its callers.
    CHECK(by_path(rows(stacks, {Kind::callers, "e"}, false, {.min_percent = 50})) ==
          Weights{{"e", 4}, {"ec", 4}, {"eca", 4}});
}

TEST_CASE("the deepest stack does not overflow the client's own")
{
    const Weights stacks{{std::string(CCTRACE_LIMIT_MAX_STACK, 'f'), 1}};
    for (const Kind kind : {Kind::top_down, Kind::bottom_up, Kind::callers, Kind::callees})
        CHECK(rows(stacks, {kind, "f"}).size() == CCTRACE_LIMIT_MAX_STACK);
    const auto folded = rows(stacks, {Kind::top_down}, true);
    REQUIRE(folded.size() == 1);
    CHECK(folded[0].recursive);
}

} // namespace
} // namespace cctrace
