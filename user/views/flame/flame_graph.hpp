// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "profile/comparison.hpp"
#include "views/explain/explain.hpp"

#include <string>

namespace cctrace {

enum class FlameFormat : std::uint8_t { html, svg };

/// By the file's extension. "-" is HTML. Throws Error for any other.
FlameFormat flame_format(std::string_view path);

struct FlameRequest {
    std::string title;  ///< untrusted; "" for the recorded command
    std::string weight; ///< for choose_measure(); a page offers the other measures too
    Detail detail;
    bool inverted = false;
};

/// A page that needs no other file.
std::string flame_page(const Recording& recording, const Filter& filter,
                       const FlameRequest& request);
std::string flame_page(const Comparison& comparison, const std::vector<Finding>& findings,
                       const std::vector<std::string>& notices);

/// A picture without scripts.
std::string flame_picture(const Recording& recording, const Filter& filter,
                          const FlameRequest& request);
std::string flame_picture(const Comparison& comparison, const std::vector<std::string>& notices);

} // namespace cctrace
