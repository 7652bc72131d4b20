// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "doctor/machine.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace cctrace {

enum class Verdict {
    ok,
    note,    ///< recording works, with a limit
    failure, ///< it does not
};

struct Finding {
    Verdict verdict = Verdict::ok;
    std::string state;
    std::string fix{}; ///< lines; empty only if all is well
    std::string_view subject{};
};

/// One finding for each thing that recording depends on.
std::vector<Finding> examine(const Machine& machine);

} // namespace cctrace
