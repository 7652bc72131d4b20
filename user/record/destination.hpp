// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/unique_fd.hpp"
#include "record/sudo_user.hpp"

#include <optional>
#include <string>

namespace cctrace {

/// Where a new recording goes. Until commit(), it can be withdrawn without a trace: an older
/// recording at the path is untouched, and destroying this object removes the new one.
class Destination {
public:
    /// Makes a file that only `owner`, or this user, can read. A device or a pipe is opened as it
    /// is, and "-" is the standard output. Throws Error.
    Destination(std::string path, const std::optional<SudoUser>& owner);
    Destination(const Destination&) = delete;
    Destination& operator=(const Destination&) = delete;
    ~Destination();

    /// Whether a recording at `path` would be mixed with what a command prints.
    static bool is_standard_output(const std::string& path)
    {
        return path == "-" || path == "/dev/stdout" || path == "/dev/fd/1";
    }

    UniqueFd take_fd() { return std::move(fd_); }

    /// Keeps the recording, and an older one as PATH.old. If that fails it warns, and the new one
    /// stays under the name that it has.
    void commit();

    /// The recording's name, for messages.
    [[nodiscard]] std::string label() const;

private:
    void create();
    [[noreturn]] void fail(int error) const;

    std::string path_;
    std::string provisional_path_; ///< of a file that has been made and not committed
    UniqueFd fd_;
};

} // namespace cctrace
