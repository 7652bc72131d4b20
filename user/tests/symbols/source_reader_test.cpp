// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/source_reader.hpp"
#include "tests/support/catch.hpp"
#include "tests/symbols/binary.hpp"

#include <sys/eventfd.h>

#include <csignal>

namespace cctrace {
namespace {

/// Three queries of several batches each, all about one function.
struct Queries {
    static constexpr LocationId each = 600;

    Queries()
    {
        const Location location{0, binary["outer"].offset, true};
        for (LocationId id = 0; id < 3 * each; ++id) {
            if (id % each == 0)
                queries.push_back(
                    {"a test's file", [this] { return symbols_of(binary.path()); }, {}});
            queries.back().locations.emplace_back(id, location);
        }
    }

    bool read(int cancel_fd)
    {
        const auto receive = [&](std::span<const NamedLocation> names) {
            for (const auto& [id, name] : names)
                answered[id / each] += name.symbol == "outer" && !name.source.empty();
            return true;
        };
        return read_sources(queries, receive, cancel_fd);
    }

    Binary binary{built("library")};
    std::vector<SourceQuery> queries;
    std::vector<unsigned> answered{0, 0, 0};
};

TEST_CASE_METHOD(Queries, "a file that kills the reader of DWARF costs only its own lines")
{
    queries[1].open = [] {
        std::raise(SIGKILL);
        return symbols_of("");
    };
    CHECK(read(-1));
    CHECK(answered == std::vector<unsigned>{each, 0, each});
}

TEST_CASE_METHOD(Queries, "a reader of DWARF that is stuck can be abandoned")
{
    const UniqueFd cancel(::eventfd(0, 0));
    queries[1].open = [&] {
        ::eventfd_write(cancel.get(), 1);
        ::pause();
        return symbols_of("");
    };
    CHECK_FALSE(read(cancel.get()));
    CHECK(answered[2] == 0);
}

} // namespace
} // namespace cctrace
