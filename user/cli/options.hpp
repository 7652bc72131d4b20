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

    /// Without its value, the option adds an empty one.
    Options& optional(const char* name, const char* placeholder, std::vector<std::string>& target,
                      const char* help);

    // The next five are for the habits of perf's users, and --help leaves them out.
    Options& hidden_flag(const char* name, bool& target);
    Options& hidden_value(const char* name, std::vector<std::string>& target);
    Options& hidden_optional(const char* name, std::vector<std::string>& target);
    /// Options that change nothing. After "=" at the end of a name, the option has a value.
    Options& needless(std::initializer_list<std::string_view> names);
    /// Likewise, but each is an error that gives `advice`.
    Options& refused(std::initializer_list<std::string_view> names, const char* advice);

    /// Accepts arguments that are not options.
    Options& operands(std::vector<std::string>& target);

    /// Accepts a command: everything after "--", or from the first operand on.
    Options& command(std::vector<std::string>& target);

    /// Returns false if it has printed the help, and there is no more to do.
    [[nodiscard]] bool parse(const Arguments& arguments);

    /// Whether the option with this long name was on the command line.
    [[nodiscard]] bool given(const char* name) const;

    /// The long name and the value of each option that had one, in the order of the command line.
    [[nodiscard]] const std::vector<std::pair<std::string, std::string>>& in_order() const;

private:
    struct Parser;
    std::unique_ptr<Parser> parser_;
};

} // namespace cctrace
