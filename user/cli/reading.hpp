// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "cli/options.hpp"
#include "profile/profile.hpp"

#include <string>
#include <vector>

namespace cctrace {

/// An open recording, and the part of it that the user asked for.
struct Input {
    Recording recording;
    Filter filter;
};

/// The options that the commands which read a recording share. Add the groups that apply,
/// parse, then open(). It must outlive the Options.
class ReadingOptions {
public:
    /// -i, and operands that mean the same
    void add_input(Options& options);
    /// -e, --pid, --tid, --comm, --time, --symbol, --where, --cpu, --min-age, --no-idle
    void add_filters(Options& options);
    /// --no-inline, --no-kernel, --no-user
    void add_frames(Options& options);
    /// --weight and those three: for commands that make a Profile.
    void add_profile(Options& options);
    /// --interpreter: for commands that hide those frames without it.
    void add_interpreter(Options& options);

    /// Opens the files of -i as one, and warns of any damage.
    [[nodiscard]] Input open() const;
    /// See find_recordings().
    [[nodiscard]] Input open(const std::vector<std::string>& arguments) const;

    /// For choose_measure().
    [[nodiscard]] const std::string& weight() const { return weight_; }
    [[nodiscard]] Detail detail() const
    {
        return {.inlined = !no_inline_,
                .kernel = !no_kernel_,
                .user = !no_user_,
                .interpreter = interpreter_};
    }

private:
    std::vector<std::string> inputs_;
    std::vector<std::string> operands_;
    Criteria criteria_;
    std::vector<std::string> pids_;
    std::vector<std::string> tids_;
    std::vector<std::string> cpus_;
    std::vector<std::string> comm_lists_;
    std::vector<std::string> symbol_lists_;
    std::string min_age_;
    std::string weight_;
    bool no_inline_ = false;
    bool no_kernel_ = false;
    bool no_user_ = false;
    bool interpreter_ = true;
};

/// Warns on stderr if anything is missing from the file.
void warn_of_damage(const Recording& recording);

} // namespace cctrace
