// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/unique_fd.hpp"
#include "terminal/terminal.hpp"

struct screen;

namespace cctrace {

/// The whole terminal, through ncurses, for one thread. What goes to stderr meanwhile is held back
/// until the terminal has been restored.
class Screen {
public:
    /// The keys that are not characters.
    enum Key : int { none = -1, up = 0x1000, down, left, right, page_up, page_down, other };

    /// Throws Error if the terminal is of no known type.
    explicit Screen(bool color);
    Screen(const Screen&) = delete;
    Screen& operator=(const Screen&) = delete;
    ~Screen();

    [[nodiscard]] std::size_t height() const;
    /// Does not wait. A change of size comes as `other`.
    int read_key();

    void start_over();
    /// `text` is escaped.
    void write(std::size_t row, std::string_view text, Ink ink, bool reversed = false);
    void show();

private:
    screen* screen_;
    bool color_;
    UniqueFd stderr_;
    UniqueFd held_back_;
};

} // namespace cctrace
