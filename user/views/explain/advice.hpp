// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "recording/model.hpp"

#include <string>

namespace cctrace {

/// Sentences for the user. Documentation/endings.md says the same at length.
struct Advice {
    std::string cause;
    std::string cure;
};

enum class Runtime : std::uint8_t { unknown, node, java, dotnet };

/// Where a chain stopped, or the frame whose caller was guessed.
struct Site {
    bool kernel = false;
    const File* file = nullptr;         ///< null if the half has no frame
    std::string_view rule{};            ///< in words, if one was noted
    Runtime runtime = Runtime::unknown; ///< that generated the code
    bool frame_pointers = false;        ///< no tables were used
};

/// For a half that is not whole.
Advice advise(Ending ending, const Site& site, const Header& header);

/// For a whole half.
Advice advise_on_guess(const Site& site);

/// The runtime that a thread's name, or the path of a file, is a sign of.
Runtime runtime_named(std::string_view name);

} // namespace cctrace
