// SPDX-License-Identifier: GPL-2.0-only
// Catch2's runner, compiled once for every area's test program.
#define CATCH_CONFIG_RUNNER
#include "tests/support/catch.hpp"

int main(int argc, char** argv)
{
    return Catch::Session().run(argc, argv);
}
