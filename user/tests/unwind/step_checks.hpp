// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "stepper.hpp"
#include "tests/support/catch.hpp"

#include <regex>

namespace cctrace::test {

inline const Names bind_now{"LD_BIND_NOW=1"};

inline std::string program(const std::string& name)
{
    return BUILD_DIR "/tests/unwind-programs/" + name;
}

/// No chain is false, and any that is cut short stops at a rule whose words match `allowed_stop`.
inline void check_true(const Steps& steps, std::size_t minimum, const char* allowed_stop = nullptr)
{
    CHECK(steps.total >= minimum);
    CHECK(steps.first_ending == "complete");
    CHECK(list_of(steps.wrong) == "");
    auto stopped = steps.stopped;
    if (allowed_stop)
        std::erase_if(stopped, [&](const auto& stop) {
            return std::regex_search(stop.second, std::regex(allowed_stop));
        });
    CHECK(list_of(stopped) == "");
}

inline void check_exact(const Steps& steps, std::size_t minimum)
{
    check_true(steps, minimum);
    CHECK(steps.guessed == 0);
    CHECK(steps.last_ahead == "");
}

} // namespace cctrace::test
