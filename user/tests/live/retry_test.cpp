// SPDX-License-Identifier: GPL-2.0-only
#include "session/retry.hpp"
#include "tests/support/catch.hpp"

namespace cctrace {

TEST_CASE("only a lack of memory is tried again, and not for ever")
{
    int calls = 0;
    SECTION("a shortage that passes")
    {
        CHECK(retry_on_enomem([&] { return ++calls < 3 ? ENOMEM : 0; }) == 0);
        CHECK(calls == 3);
    }
    SECTION("another error")
    {
        CHECK(retry_on_enomem([&] { return ++calls == 1 ? EINVAL : 0; }) == EINVAL);
    }
    SECTION("a shortage that lasts")
    {
        CHECK(retry_on_enomem([] { return ENOMEM; }) == ENOMEM);
    }
}

} // namespace cctrace
