// SPDX-License-Identifier: GPL-2.0-only
#include "base/demangle.hpp"
#include "tests/support/catch.hpp"

#include <random>

namespace cctrace {
namespace {

TEST_CASE("C++ and both of Rust's manglings are made readable")
{
    CHECK(demangle("_ZNK4shop6BasketIiE3addEi") == "shop::Basket<int>::add(int) const");
    CHECK(demangle("_ZN4shop3payEi.cold") == "shop::pay(int) [clone .cold]");
    CHECK(demangle("_Znwm@plt") == "operator new(unsigned long)@plt");
    CHECK(demangle("_ZN5motor6engine6ignite17h0f3a9c2b7d41e658E") == "motor::engine::ignite");
    CHECK(demangle("_ZN5motor6ignite17h0f3a9c2b7d41e658E.llvm.4711") == "motor::ignite");
    CHECK(demangle("_ZN5motor4main28_$u7b$$u7b$closure$u7d$$u7d$17h0f3a9c2b7d41e658E") ==
          "motor::main::{{closure}}");
    CHECK(demangle("_RNvNtCs1a2B_5motor6engine6ignite") == "motor::engine::ignite");
    CHECK(demangle_name_only("_Z3sumIiET_S0_") == "sum<int>");
}

TEST_CASE("other names stay as they are")
{
    for (const char* name : {"", "main", "i", "_Z", "_R", "_Run", "_ZN4shop", "main.(*T).run"})
        CHECK(demangle(name) == name);
}

TEST_CASE("a name that would cost too much stays as it is")
{
    // Each parameter is a pair of the one before.
    std::string doubling = "_Z1f1PIiiE";
    for (const char previous : std::string_view("0123456789ABCDEFGHIJKLMNOPQRSTUVWXY"))
        doubling += std::string("S_IS") + previous + "_S" + previous + "_E";
    CHECK(demangle(doubling.substr(0, 20)) == "f(P<int, int>, P<P<int, int>, P<int, int> >)");
    CHECK(demangle(doubling) == doubling);

    for (const std::size_t depth : {4'000, 1'000'000}) {
        const std::string nested = "_Z1f" + std::string(depth, 'P') + 'i';
        CHECK(demangle(nested) == nested);
    }
}

TEST_CASE("a damaged name gives some text")
{
    std::mt19937 random(4);
    for (unsigned round = 0; round < 20'000; ++round) {
        std::string name = round % 2 == 0 ? "_ZNSt6vectorIS_IiSaIiEESaIS1_EE9push_backERKS1_"
                                          : "_RINvNtCs1a2B_5motor6engine3runTjRShEB2_EB4_";
        for (unsigned i = 0; i < 2; ++i)
            name[2 + random() % (name.size() - 2)] = name[random() % name.size()];
        if (demangle(name).empty())
            FAIL(name);
    }
    SUCCEED();
}

} // namespace
} // namespace cctrace
