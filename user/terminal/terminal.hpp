// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace cctrace {

enum class Ink : std::uint8_t { plain, bold, dim, red, green, yellow, blue, magenta, cyan };

/// How text is to be laid out.
struct Terminal {
    bool color = false;
    std::size_t width = 0;  ///< 0 for no limit
    bool is_screen = false; ///< and not a pipe or a file
    std::size_t height = 0; ///< 0 if unknown

    /// What suits the standard output. `color` is "auto", "always" or "never".
    static Terminal detect(std::string_view color);
};

/// The columns that escaped text takes.
std::size_t display_width(std::string_view text);

/// Builds text line by line. A line that is too wide is cut, and ends in "…".
class TextPage {
public:
    explicit TextPage(const Terminal& terminal) : terminal_(terminal) {}

    /// `text` is escaped.
    TextPage& add(std::string_view text, Ink ink = Ink::plain);
    /// Cuts the text, not the line, so that `reserved` columns stay free after it.
    TextPage& add_within(std::string_view text, std::size_t reserved, Ink ink = Ink::plain);
    /// Adds nothing unless all of it fits.
    TextPage& add_if_room(std::string_view text, Ink ink = Ink::plain);
    TextPage& end_line();

    /// Escaped words, on as many lines as they take.
    void add_paragraph(std::string_view text, Ink ink = Ink::plain);

    /// Lines that are never cut, each with its newline.
    void add_lines(std::string_view lines) { text_ += lines; }

    /// The columns left in this line.
    [[nodiscard]] std::size_t room() const;
    [[nodiscard]] std::string take() { return std::move(text_); }

private:
    Terminal terminal_;
    std::string text_;
    std::size_t column_ = 0;
};

} // namespace cctrace
