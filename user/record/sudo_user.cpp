// SPDX-License-Identifier: GPL-2.0-only
#include "record/sudo_user.hpp"
#include "base/text.hpp"

#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include <cstdlib>

namespace cctrace {

std::optional<SudoUser> SudoUser::find()
{
    const auto uid = parse_number<uid_t>(environment("SUDO_UID"));
    const auto gid = parse_number<gid_t>(environment("SUDO_GID"));
    if (::geteuid() != 0 || !uid || !gid || *uid == 0)
        return std::nullopt;
    return SudoUser{*uid, *gid};
}

bool SudoUser::become() const
{
    const passwd* const entry = ::getpwuid(uid);
    if (entry != nullptr) {
        ::setenv("HOME", entry->pw_dir, 1);
        ::setenv("USER", entry->pw_name, 1);
        ::setenv("LOGNAME", entry->pw_name, 1);
    }
    const int groups = entry != nullptr ? ::initgroups(entry->pw_name, gid) : ::setgroups(1, &gid);
    return groups == 0 && ::setgid(gid) == 0 && ::setuid(uid) == 0;
}

} // namespace cctrace
