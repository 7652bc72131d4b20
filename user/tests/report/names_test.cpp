// SPDX-License-Identifier: GPL-2.0-only
#include "profile/names.hpp"
#include "terminal/terminal.hpp"
#include "tests/support/catch.hpp"

namespace cctrace {
namespace {

TEST_CASE("a short name has no arguments and no return type")
{
    const auto [name, expected] = GENERATE(table<std::string, std::string>({
        {"std::vector<int, std::allocator<int> >::push_back(int const&)",
         "std::vector<…>::push_back(…)"},
        {"void std::sort<int*>(int*, int*)", "std::sort<…>(…)"},
        {"std::pair<int, int> make<int>()", "make<…>()"},
        {"Box::size() const", "Box::size() const"},
        {"(anonymous namespace)::run(int)", "(anonymous namespace)::run(…)"},
        {"void (anonymous namespace)::run<int>(int)", "(anonymous namespace)::run<…>(…)"},
        {"operator new(unsigned long)", "operator new(…)"},
        {"Less<int>::operator()(int, int) const", "Less<…>::operator()(…) const"},
        {"Ptr<int>::operator->() const", "Ptr<…>::operator->() const"},
        {"operator<(A const&, A const&)", "operator<(…)"},
        {"std::ostream& std::operator<< <char>(std::ostream&, char)", "std::operator<< <…>(…)"},
        {"bool operator><int>(A<int>, A<int>)", "operator><…>(…)"},
        {"main::{lambda(int)#1}::operator()(int) const",
         "main::{lambda(…)#1}::operator()(…) const"},
        {"f(int) [clone .cold]", "f(…) [clone .cold]"},
        {"decltype (a(b)) call<int>(int)", "call<…>(…)"},
        {"core::ptr::drop_in_place<alloc::vec::Vec<u8>>", "core::ptr::drop_in_place<…>"},
    }));
    CHECK(shorten(name) == expected);
}

TEST_CASE("other names stay as they are")
{
    const std::string name =
        GENERATE("main", "", "net/http.(*conn).serve", "<T as core::fmt::Debug>::fmt",
                 "[incomplete: depth limit]", "libz.so.1+0x3a40", "unbalanced<(", "a>b)",
                 "JS:*run /app/a.js:3:9", "py::<module>:/app/main.py");
    CHECK(shorten(name) == name);
}

TEST_CASE("a function matches without its scopes and arguments")
{
    const std::string function = "std::vector<int>::push_back(int&&)";
    for (const char* pattern : {"push_back", "vector::push_back", "std::vector::push_back",
                                "*push*", "std::vector<…>::push_back(…)", function.c_str()})
        CHECK(matches_function(pattern, function));
    for (const char* pattern : {"push", "back", "vector", "int"})
        CHECK_FALSE(matches_function(pattern, function));

    CHECK(matches_function("size", "Box::size() const &"));
    CHECK(matches_function("run", "run(int) [clone .isra.0]"));
    CHECK(matches_function("name", "Box::name[abi:cxx11]() const"));
    CHECK(matches_function("tcp_ack", "tcp_ack.constprop.0"));
    CHECK(matches_function("[sleeping]", "[sleeping]"));
    CHECK_FALSE(matches_function("main", "main.work"));
}

TEST_CASE("lines are cut by columns, between characters")
{
    const auto line = [](std::string_view text) { return TextPage({.width = 6}).add(text).take(); };
    CHECK(line("abcdef") == "abcdef");
    CHECK(line("abcdefg") == "abcde…");
    CHECK(line("éééééé") == "éééééé");
    CHECK(line("関数名前") == "関数…");
    CHECK(TextPage({.width = 3}).add("abc").add("def").take() == "abc");
    CHECK(TextPage({.color = true, .width = 3}).add("ab", Ink::red).add("c").take() ==
          "\033[31mab\033[0mc");
}

} // namespace
} // namespace cctrace
