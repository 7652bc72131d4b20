// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "cli/command.hpp"

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace cctrace {

/// The text of a command's --help, around the list of its options.
struct Help {
    std::string_view usage; ///< "record [OPTION]... [-- COMMAND...]"
    std::string_view description;
    std::string_view examples; ///< lines, indented by two spaces
};

/// One command's options, parsed by Boost.Program_options into variables of the caller's.
/// Names are "long" or "long,s". What a variable holds beforehand is the default.
class Options {
public:
    explicit Options(Help help);
    Options(const Options&) = delete;
    Options& operator=(const Options&) = delete;
    ~Options();

    Options& flag(const char* name, bool& target, const char* help);

    /// T is std::string, std::vector<std::string> (the option may repeat), unsigned or double.
    template <typename T>
    Options& value(const char* name, const char* placeholder, T& target, const char* help);

    /// Accepts arguments that are not options.
    Options& operands(std::vector<std::string>& target);

    /// Accepts a command: everything after "--", or from the first operand on.
    Options& command(std::vector<std::string>& target);

    /// Returns false if it has printed the help, and there is no more to do.
    [[nodiscard]] bool parse(const Arguments& arguments);

    /// Whether the option with this long name was on the command line.
    [[nodiscard]] bool given(const char* name) const;

private:
    struct Parser;
    std::unique_ptr<Parser> parser_;
};

} // namespace cctrace
