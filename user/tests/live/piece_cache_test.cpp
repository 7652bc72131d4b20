// SPDX-License-Identifier: GPL-2.0-only
#include "base/error.hpp"
#include "base/file.hpp"
#include "files/piece_cache.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/scratch.hpp"

namespace cctrace {

using namespace std::chrono_literals;

TEST_CASE("a cached piece is given only for its own user, file and index")
{
    const Scratch scratch;
    const std::string folder = scratch / "cache";
    PieceCache::open(folder, 1000).store("key", 7, "piece");

    const PieceCache cache = PieceCache::open(folder, 1000);
    CHECK(cache.find("key", 7) == "piece");
    CHECK(!cache.find("key", 8));
    CHECK(!cache.find("key", 7 + PieceCache::slots));
    CHECK(!cache.find("other", 7));
    CHECK(!PieceCache::open(folder, 0).find("key", 7));
    CHECK(scratch.run("stat -c %a cache cache/pieces-1000") == "700\n600\n");
}

TEST_CASE("a damaged entry of the cache is ignored, and replaced")
{
    const Scratch scratch;
    const std::string folder = scratch / "cache";
    PieceCache::open(folder, 0).store("key", 0, "piece");
    scratch.run(GENERATE("truncate -s -1 cache/pieces-0",
                         "truncate -s -1 cache/pieces-0; printf x >>cache/pieces-0",
                         "chmod o+w cache/pieces-0", "mv cache/pieces-0 .; ln -s ../pieces-0 cache",
                         "rm cache/pieces-0; mkfifo -m 600 cache/pieces-0"));

    const PieceCache cache = PieceCache::open(folder, 0);
    CHECK(!cache.find("key", 0));
    cache.store("key", 0, "again");
    CHECK(cache.find("key", 0) == "again");
}

TEST_CASE("the cache stays within its size")
{
    const Scratch scratch;
    const std::string folder = scratch / "cache";
    for (uid_t user = 0; user < 2 * PieceCache::most_users; ++user)
        PieceCache::open(folder, user).store("key", UINT32_MAX - user, "piece");
    CHECK(std::stoul(scratch.run("ls cache | wc -l")) == PieceCache::most_users);
    CHECK(std::stoul(scratch.run("stat -c %s cache/* | sort -n | tail -1")) <=
          PieceCache::slots * PieceCache::slot_size);

    const PieceCache cache = PieceCache::open(folder, 0);
    cache.store("key", 1, "next");
    cache.store("key", 0, std::string(PieceCache::slot_size, 'x'));
    CHECK(!cache.find("key", 0));
    CHECK(cache.find("key", 1) == "next");
}

TEST_CASE("a folder that others can reach is no cache")
{
    const Scratch scratch;
    scratch.run("mkdir -m 750 cache");
    CHECK_THROWS_AS(PieceCache::open_folder(scratch / "cache"), Error);
    CHECK(!PieceCache::open(scratch / "cache", 0));
    CHECK(!PieceCache::open("", 0));
}

TEST_CASE("a file's key changes with anything that its pieces depend on")
{
    const Scratch scratch;
    scratch.write("file", "code");
    scratch.write("twin", "code");
    const auto now = std::chrono::system_clock::now();
    const UniqueFd file = open_regular(scratch / "file");
    const UniqueFd twin = open_regular(scratch / "twin");
    const std::string key = PieceCache::key_of(file.get(), "id", -1, now + 1min);

    CHECK(PieceCache::key_of(file.get(), "id", -1, now + 1h) == key);
    CHECK(PieceCache::key_of(file.get(), "other", -1, now + 1min) != key);
    CHECK(PieceCache::key_of(twin.get(), "id", -1, now + 1min) != key);
    CHECK(PieceCache::key_of(file.get(), "id", twin.get(), now + 1min) != key);
    CHECK(PieceCache::key_of(file.get(), "", -1, now + 1min).empty());
    CHECK(PieceCache::key_of(file.get(), "id", -1, now).empty());
    scratch.append("file", "more");
    CHECK(PieceCache::key_of(file.get(), "id", -1, now + 1min) != key);
}

} // namespace cctrace
