// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "profile/call_tree.hpp"
#include "terminal/terminal.hpp"

namespace cctrace {

inline Ink ink_of(FrameKind kind)
{
    constexpr std::array inks{Ink::plain,   Ink::cyan, Ink::yellow, Ink::green,
                              Ink::magenta, Ink::red,  Ink::dim,    Ink::blue};
    return inks.at(static_cast<std::size_t>(kind));
}

} // namespace cctrace
