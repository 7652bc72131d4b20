// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "profile/comparison.hpp"

#include <string>

// What the page and the picture have in common. Colours are "#rrggbb", and all text is escaped.

namespace cctrace {

/// The kind sets the hue. Within it, each binary and each function has a shade of its own.
std::string flame_color(FrameKind kind, std::string_view file, std::string_view function);

/// Blue for -1, through grey to red for 1. Those two stand for the largest change in a graph.
std::string change_color(double change);

/// `title`, or else the command that was recorded.
std::string flame_title(const std::string& title, const Header& header);
std::string flame_title(const Comparison& comparison);

/// Sentences on what a graph lacks, because its file is damaged or because of filters.
std::vector<std::string> flame_notices(const Recording& recording, const Filter& filter);

/// For the text and the attributes of HTML and SVG.
std::string quote_markup(std::string_view text);

} // namespace cctrace
