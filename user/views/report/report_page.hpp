// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "terminal/terminal.hpp"

#include <vector>

namespace cctrace {

struct TextStyle {
    Terminal terminal;
    bool full_names = false; ///< else see shorten()
    bool brief = false;      ///< a stack gets one line
};

/// A page, and the ways in which every part of a report writes on it.
class ReportPage : public TextPage {
public:
    explicit ReportPage(const TextStyle& style)
        : TextPage(style.terminal), full_names_(style.full_names), brief_(style.brief)
    {
    }

    void title(std::string_view text) { end_line().add(text, Ink::bold).end_line(); }
    void header(std::string_view text);
    /// Says nothing of none.
    void omitted(std::size_t count);
    /// Innermost first, on as many lines as it takes.
    void stack(std::string_view label, const std::vector<std::string>& frames);

private:
    bool full_names_;
    bool brief_;
};

} // namespace cctrace
