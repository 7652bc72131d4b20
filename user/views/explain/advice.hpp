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

/// For a half that is not whole. `file` holds its outermost frame, if it has frames.
Advice advise(Ending ending, bool kernel, const File* file, const Header& header);

/// For a whole half in which the caller of some code in `file` was guessed.
Advice advise_on_guess(bool kernel, const File* file);

} // namespace cctrace
