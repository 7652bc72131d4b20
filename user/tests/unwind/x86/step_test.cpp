// SPDX-License-Identifier: GPL-2.0-only
// The steps that only x86-64 has.
#include "../step_checks.hpp"

using namespace cctrace::test;

TEST_CASE("a retpoline doubles no frame")
{
    const std::string build = GENERATE("inline", "thunk", "clang");
    INFO(build);
    check_exact(step_through({program("chain-retpoline-" + build), "marks"}, Span::between_marks),
                150);
}

TEST_CASE("OpenSSL's assembly has whole chains, and libdwfl agrees")
{
    const auto [scene, features] = GENERATE(table<const char*, const char*>({
        {"sha", "all"},
        {"sha", "no SHA extensions"},
        {"aes", "all"},
        {"rsa", "all"},
    }));
    INFO(scene << ", " << features);
    const auto environment =
        features == std::string("all") ? Names{} : Names{"OPENSSL_ia32cap=~0:~0x20000000"};
    const auto steps =
        step_through({program("crypto_scenes"), scene}, Span::between_marks, environment);
    check_true(steps, 3'000);
    // bn_gather5() makes a frame that its FDE does not mention.
    CHECK(steps.guessed < steps.total / 100);
    CHECK(steps.like_libdwfl + steps.guessed >= steps.total);
}

TEST_CASE("numeric libraries get a true chain at every instruction of their assembly")
{
    const auto [scene, kernels] = GENERATE(table<std::string, std::string>({
        {"blas", "Haswell"},
        {"blas", "Sandybridge"},
        {"blas", "Nehalem"},
        {"blas", "Prescott"},
        {"gmp", ""},
        {"jpeg_out", ""},
        {"jpeg_in", ""},
    }));
    INFO(scene << ' ' << kernels);
    const auto steps = step_through({program("numeric_scenes"), scene}, Span::between_marks,
                                    {"OPENBLAS_NUM_THREADS=1", "OPENBLAS_CORETYPE=" + kernels});
    check_true(steps, 10'000);
    CHECK(steps.guessed > 3'000);
}

TEST_CASE("PLTs with branch targets lead to the true caller")
{
    const std::string linker = GENERATE("bfd-bare-plt", "lld-ibt");
    INFO(linker);
    check_exact(step_through({program("chain-" + linker), "one", "mark"}, Span::between_marks),
                1'500);
}
