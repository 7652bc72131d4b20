// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cctrace {

using Arguments = std::vector<std::string>;

/// A subcommand. Each defines one of these at namespace scope, which lists it.
class Command {
public:
    /// Takes the arguments after the command's name and returns the exit status.
    using Main = int (*)(const Arguments&);

    Command(std::string_view name, std::string_view summary, Main main) noexcept;

    /// Every command, by name.
    static std::vector<const Command*> all();

    [[nodiscard]] std::string_view name() const { return name_; }
    [[nodiscard]] std::string_view summary() const { return summary_; }
    [[nodiscard]] int run(const Arguments& arguments) const { return main_(arguments); }

private:
    static inline const Command* last_ = nullptr;

    std::string_view name_;
    std::string_view summary_;
    Main main_;
    const Command* previous_;
};

} // namespace cctrace
