// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/unique_fd.hpp"
#include "record/sudo_user.hpp"

#include <optional>
#include <string>

namespace cctrace {

/// Where a new recording goes. Until commit(), it can be withdrawn without a trace: an older
/// recording at the path is untouched, and destroying this object removes the new one.
class OutputPath {
public:
    /// Makes a file that only `owner`, or this user, can read. A device or a pipe is opened as it
    /// is, and "-" is the standard output. Throws Error.
    OutputPath(std::string path, const std::optional<SudoUser>& owner);
    OutputPath(const OutputPath&) = delete;
    OutputPath& operator=(const OutputPath&) = delete;
    ~OutputPath();

    /// Whether a recording at `path` would be mixed with what a command prints.
    static bool is_standard_output(const std::string& path)
    {
        return path == "-" || path == "/dev/stdout" || path == "/dev/fd/1";
    }

    /// Such a name must not be renamed, even if it leads to a regular file.
    static bool names_a_descriptor(std::string_view path)
    {
        return path == "-" || path.starts_with("/dev/fd/") || path.starts_with("/dev/std") ||
               path.starts_with("/proc/self/fd/");
    }

    [[nodiscard]] int fd() const { return fd_.get(); }

    /// Keeps the recording, and an older one as PATH.old. If that fails it has a warning, and the
    /// new one stays under the name that it has.
    void commit();

    /// The recording's name, for messages.
    [[nodiscard]] std::string label() const;

    std::string warning; ///< for the user, if the last call had one

private:
    void create();
    [[noreturn]] void fail(int error) const;

    std::string path_;
    std::string provisional_path_; ///< of a file that has been made and not committed
    UniqueFd fd_;
};

} // namespace cctrace
