// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <sys/types.h>

#include <optional>

namespace cctrace {

/// The user who ran cctrace through sudo.
struct SudoUser {
    uid_t uid = 0;
    gid_t gid = 0;

    /// Nothing unless this process is root, and was made so by another user's sudo.
    static std::optional<SudoUser> find();

    /// Takes the user's ids, groups, HOME, USER and LOGNAME for good. Returns false with errno set.
    [[nodiscard]] bool become() const;
};

} // namespace cctrace
