// SPDX-License-Identifier: GPL-2.0-only
#include "terminal/screen.hpp"

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"

#include <sys/mman.h>

#include <array>
#include <clocale>

#define NCURSES_NOMACROS
#include <curses.h>

namespace cctrace {
namespace {

constexpr auto first_color = static_cast<short>(Ink::red);
constexpr std::array<short, 6> colors{COLOR_RED,  COLOR_GREEN,   COLOR_YELLOW,
                                      COLOR_BLUE, COLOR_MAGENTA, COLOR_CYAN};

SCREEN* open_terminal()
{
    // All our text is UTF-8, whatever sudo has left of the user's locale.
    std::setlocale(LC_CTYPE, "C.UTF-8");
    SCREEN* const screen = ::newterm(nullptr, stdout, stdin);
    if (screen == nullptr)
        throw Error("the terminal type '{}' is not known; set TERM, or send the output to a pipe",
                    escape(environment("TERM")));
    return screen;
}

} // namespace

Screen::Screen(bool color)
    : screen_(open_terminal()), color_(color && ::has_colors()), stderr_(duplicate(STDERR_FILENO)),
      held_back_(::memfd_create("stderr", MFD_CLOEXEC))
{
    ::cbreak();
    ::noecho();
    ::curs_set(0);
    ::keypad(stdscr, true);
    ::nodelay(stdscr, true);
    ::set_escdelay(50);
    if (color_) {
        ::start_color();
        ::use_default_colors();
        for (short pair = first_color; const short one : colors)
            ::init_pair(pair++, one, -1);
    }
    if (::isatty(STDERR_FILENO) != 0)
        ::dup2(held_back_.get(), STDERR_FILENO);
}

Screen::~Screen()
{
    constexpr std::size_t most_held_back = 64 << 10;
    ::endwin();
    ::delscreen(screen_);
    ::dup2(stderr_.get(), STDERR_FILENO);
    const std::string text = read_at(held_back_.get(), 0, most_held_back);
    write_all(STDERR_FILENO, std::as_bytes(std::span(text)));
}

std::size_t Screen::height() const
{
    return static_cast<std::size_t>(std::max(LINES, 1));
}

int Screen::read_key()
{
    switch (const int key = ::wgetch(stdscr)) {
    case ERR:
        return none;
    case KEY_UP:
        return up;
    case KEY_DOWN:
        return down;
    case KEY_LEFT:
    case KEY_BACKSPACE:
        return left;
    case KEY_RIGHT:
    case KEY_ENTER:
        return right;
    case KEY_PPAGE:
        return page_up;
    case KEY_NPAGE:
        return page_down;
    default:
        return key < KEY_MIN ? key : other;
    }
}

void Screen::start_over()
{
    ::werase(stdscr);
}

void Screen::write(std::size_t row, std::string_view text, Ink ink, bool reversed)
{
    attr_t attributes = reversed ? A_REVERSE : A_NORMAL;
    attributes |= ink == Ink::bold ? A_BOLD : ink == Ink::dim ? A_DIM : A_NORMAL;
    const auto pair = static_cast<short>(color_ && ink >= Ink::red ? ink : Ink::plain);
    TextPage line({.width = static_cast<std::size_t>(std::max(COLS, 1))});
    line.add(text);
    line.add(std::string(reversed ? line.room() : 0, ' '));
    ::wattr_set(stdscr, attributes, pair, nullptr);
    ::mvwaddstr(stdscr, static_cast<int>(row), 0, line.take().c_str());
}

void Screen::show()
{
    ::wrefresh(stdscr);
}

} // namespace cctrace
