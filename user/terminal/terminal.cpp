// SPDX-License-Identifier: GPL-2.0-only
#include "terminal/terminal.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

#include <boost/locale/utf.hpp>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <cwchar>

namespace cctrace {
namespace {

struct Glyph {
    std::size_t bytes;
    std::size_t columns;
};

/// The first character of valid UTF-8, whatever the user's locale is.
Glyph first_glyph(std::string_view text)
{
    auto next = text.begin();
    const auto code =
        static_cast<wchar_t>(boost::locale::utf::utf_traits<char>::decode(next, text.end()));
    const auto bytes = static_cast<std::size_t>(next - text.begin());

    static const locale_t utf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    const locale_t before = ::uselocale(utf8);
    const int columns = ::wcwidth(code);
    ::uselocale(before);
    return {bytes, columns < 0 ? 1 : static_cast<std::size_t>(columns)};
}

std::string cut(std::string_view text, std::size_t columns)
{
    if (display_width(text) <= columns)
        return std::string(text);
    if (columns == 0)
        return {};
    std::size_t kept = 0;
    for (Glyph glyph; (glyph = first_glyph(text.substr(kept))).columns < columns;) {
        kept += glyph.bytes;
        columns -= glyph.columns;
    }
    return std::string(text.substr(0, kept)) + "…";
}

} // namespace

Terminal Terminal::detect(std::string_view color)
{
    if (color != "auto" && color != "always" && color != "never")
        throw Error("--color takes auto, always or never, and not '{}'", escape(color));

    Terminal terminal{.color = color == "always"};
    if (::isatty(STDOUT_FILENO) == 0)
        return terminal;
    if (color == "auto")
        terminal.color = environment("NO_COLOR").empty() && environment("TERM") != "dumb";
    if (winsize size{}; ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0) {
        terminal.width = size.ws_col;
        terminal.height = size.ws_row;
    }
    terminal.is_screen = true;
    return terminal;
}

std::size_t display_width(std::string_view text)
{
    std::size_t columns = 0;
    while (!text.empty()) {
        const Glyph glyph = first_glyph(text);
        columns += glyph.columns;
        text.remove_prefix(glyph.bytes);
    }
    return columns;
}

TextPage& TextPage::add(std::string_view text, Ink ink)
{
    constexpr std::array codes{0, 1, 2, 31, 32, 33, 34, 35, 36};

    const std::string shown = cut(text, room());
    column_ += display_width(shown);
    if (terminal_.color && ink != Ink::plain && !shown.empty())
        text_ += fmt::format("\033[{}m{}\033[0m", codes.at(static_cast<std::size_t>(ink)), shown);
    else
        text_ += shown;
    return *this;
}

TextPage& TextPage::add_within(std::string_view text, std::size_t reserved, Ink ink)
{
    return add(cut(text, room() > reserved ? room() - reserved : room()), ink);
}

TextPage& TextPage::add_if_room(std::string_view text, Ink ink)
{
    return display_width(text) <= room() ? add(text, ink) : *this;
}

void TextPage::add_paragraph(std::string_view text, Ink ink)
{
    std::string line;
    for (const std::string& word : split(text, " ")) {
        if (!line.empty() && display_width(line) + 1 + display_width(word) > room()) {
            add(line, ink).end_line();
            line.assign(1, ' ');
        }
        line += (line.empty() ? "" : " ") + word;
    }
    add(line, ink).end_line();
}

TextPage& TextPage::end_line()
{
    text_ += '\n';
    column_ = 0;
    return *this;
}

std::size_t TextPage::room() const
{
    return terminal_.width == 0 ? SIZE_MAX : terminal_.width - column_;
}

} // namespace cctrace
