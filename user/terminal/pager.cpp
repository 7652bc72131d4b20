// SPDX-License-Identifier: GPL-2.0-only
#include "terminal/pager.hpp"

#include "base/text.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstdio>

namespace cctrace {

bool show_in_pager(std::string_view text, const Terminal& terminal)
{
    constexpr std::size_t unknown_height = 120;
    constexpr int not_found = 127;

    const std::string pager(
        trim(environment("PAGER", "command -v less >/dev/null && exec less || exit 127")));
    const auto lines = static_cast<std::size_t>(std::ranges::count(text, '\n'));
    if (!terminal.is_screen || pager.empty() || environment("TERM") == "dumb" ||
        lines < (terminal.height != 0 ? terminal.height : unknown_height))
        return false;

    // Colours stay colours, and so does the text on the screen afterwards.
    ::setenv("LESS", "FRX", 0);
    std::FILE* const input = ::popen(pager.c_str(), "we");
    if (input == nullptr)
        return false;
    // The pager may be left before the end, and Ctrl-C is for it.
    const auto on_broken_pipe = std::signal(SIGPIPE, SIG_IGN);
    const auto on_interrupt = std::signal(SIGINT, SIG_IGN);
    std::fwrite(text.data(), 1, text.size(), input);
    const int status = ::pclose(input);
    std::signal(SIGPIPE, on_broken_pipe);
    std::signal(SIGINT, on_interrupt);
    return !WIFEXITED(status) || WEXITSTATUS(status) != not_found;
}

} // namespace cctrace
