// SPDX-License-Identifier: GPL-2.0-only
// The steps that only arm64 has.
#include "../step_checks.hpp"

using namespace cctrace::test;

TEST_CASE("signed return addresses lead to the true callers")
{
    const std::string build = GENERATE("signed", "signed-leaves", "signed-b-key");
    INFO(build);
    const auto steps = step_through({program("chain-" + build), "marks"}, Span::between_marks);
    check_exact(steps, 150);
    CHECK(steps.signed_links > 0);
}

TEST_CASE("a veneer to distant code leads to the true caller")
{
    const auto distant = step_through({program("chain-veneers"), "marks"}, Span::between_marks);
    check_exact(distant, 150);
    CHECK(distant.visited.contains("__foo_veneer"));
}

TEST_CASE("OpenSSL's assembly, which has no unwind data, gets true callers flagged as guessed")
{
    const std::string scene = GENERATE("sha", "aes", "rsa");
    const std::string features = GENERATE("OPENSSL_armcap=0", "OPENSSL_armcap=1", "ALL=1");
    INFO(scene << ", " << features);
    const auto steps =
        step_through({program("crypto_scenes"), scene}, Span::between_marks, {features}, 8'000);
    check_true(steps, 1'000);
    CHECK((steps.guessed > 0 || (scene == "aes" && features.ends_with('0'))));
}
