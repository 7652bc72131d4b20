// SPDX-License-Identifier: GPL-2.0-only
#include "capture/open_files.hpp"
#include "capture/stack_cache.hpp"
#include "tests/support/catch.hpp"

#include <map>
#include <memory>
#include <random>

using namespace cctrace;

TEST_CASE("a flat map agrees with std::map through growth and erasure")
{
    std::mt19937_64 random(1);
    std::vector<std::uint64_t> keys(2000);
    std::ranges::generate(keys, std::ref(random));
    keys[0] = 0;

    FlatMap<int> flat;
    std::map<std::uint64_t, int> model;
    int differences = 0;
    for (int step = 0; step < 100'000; ++step) {
        const std::uint64_t key = keys[random() % keys.size()];
        const int* const value = flat.find(key);
        differences += model.contains(key) ? !value || *value != model[key] : value != nullptr;
        if (random() % 2 == 0) {
            flat.set(key, model[key] = step);
        } else {
            flat.erase(key);
            model.erase(key);
        }
    }
    CHECK(differences == 0);
    CHECK(flat.size() == model.size());
}

TEST_CASE("the stack cache interns a repeat once, and starts over when it is full")
{
    StackCache cache(5);
    StackId interned = 0;
    const auto get = [&](const std::vector<__u64>& frames) {
        return cache.get(frames, [&](RawFrames) { return ++interned; });
    };
    CHECK(get({}) == empty_stack);
    CHECK(get({1, 2, 3}) == 1);
    CHECK(get({1, 2}) == 2);
    CHECK(get({1, 2, 3}) == 1);
    CHECK(get({4, 5, 6}) == 3);
    CHECK(get({4, 5, 6}) == 3);
    CHECK(get({1, 2, 3}) == 4);
}

TEST_CASE("open files are closed in the order of their last use")
{
    OpenFiles<int> files(2);
    int opened = 0;
    const auto get = [&](std::uint32_t id) { return files.get(id, [&] { return ++opened; }); };
    CHECK(std::vector{get(7), get(8), get(7), get(9), get(7), get(8)} ==
          std::vector{1, 2, 1, 3, 1, 4});
    CHECK_FALSE(files.contains(9));
}
