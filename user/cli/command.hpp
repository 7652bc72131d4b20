// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace cctrace {

using Arguments = std::vector<std::string>;

/// A subcommand. Each defines one of these at namespace scope, which lists it.
struct Command {
    /// Takes the arguments after the command's name and returns the exit status.
    using Main = int (*)(const Arguments&);

    Command(std::string_view name, std::string_view summary, Main main) noexcept
        : summary(summary), run(main)
    {
        all()[name] = this;
    }

    /// Every command, by name.
    static std::map<std::string_view, const Command*>& all()
    {
        static std::map<std::string_view, const Command*> commands;
        return commands;
    }

    std::string_view summary;
    Main run;
};

} // namespace cctrace
