// SPDX-License-Identifier: GPL-2.0-only
// Catch2's runner, compiled once for every area's test program.
#define CATCH_CONFIG_MAIN
#include <catch2/catch.hpp>
