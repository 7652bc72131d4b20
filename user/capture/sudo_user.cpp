// SPDX-License-Identifier: GPL-2.0-only
#include "capture/sudo_user.hpp"

#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include <charconv>
#include <cstdlib>
#include <cstring>

namespace cctrace {
namespace {

std::optional<id_t> id_from(const char* variable)
{
    const char* const text = std::getenv(variable);
    if (text == nullptr)
        return std::nullopt;
    const char* const end = text + std::strlen(text);
    id_t id = 0;
    const auto [rest, error] = std::from_chars(text, end, id);
    return error == std::errc() && rest == end ? std::optional(id) : std::nullopt;
}

} // namespace

std::optional<SudoUser> SudoUser::find()
{
    const auto uid = id_from("SUDO_UID");
    const auto gid = id_from("SUDO_GID");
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
