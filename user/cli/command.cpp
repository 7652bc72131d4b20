// SPDX-License-Identifier: GPL-2.0-only
#include "cli/command.hpp"

#include <algorithm>
#include <utility>

namespace cctrace {

Command::Command(std::string_view name, std::string_view summary, Main main) noexcept
    : name_(name), summary_(summary), main_(main), previous_(std::exchange(last_, this))
{
}

std::vector<const Command*> Command::all()
{
    std::vector<const Command*> commands;
    for (const Command* command = last_; command != nullptr; command = command->previous_)
        commands.push_back(command);
    std::ranges::sort(commands, {}, &Command::name);
    return commands;
}

} // namespace cctrace
