// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace cctrace {

/// What a probe fetches: "NAME=FETCH:TYPE", in the kernel's syntax. Only FETCH must be there.
struct ProbeArgument {
    std::string name;
    std::string fetch;
    std::string type;

    [[nodiscard]] std::string text() const;
};

struct ProbeText {
    std::string probe;
    std::vector<ProbeArgument> arguments;
};

/// With `has_blanks`, as a C++ name may, the probe goes on up to the first word that must be an
/// argument. Throws Error for what the kernel would take for another command.
ProbeText split_probe(const std::string& event, bool has_blanks);

/// Replaces "$argN", which the kernel knows only for kprobes, by what `place_of` gives for N.
void place_arguments(std::vector<ProbeArgument>& arguments,
                     const std::function<std::string(unsigned)>& place_of);

} // namespace cctrace
