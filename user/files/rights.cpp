// SPDX-License-Identifier: GPL-2.0-only
#include "files/rights.hpp"

#include "base/file.hpp"

#include <grp.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <array>
#include <csignal>

namespace cctrace {
namespace {

constexpr std::uint32_t to_read = 1U << CAP_DAC_READ_SEARCH;
constexpr std::uint32_t to_enter_namespace = 1U << CAP_SYS_ADMIN;

bool has_assumed = false;

bool set_capabilities(std::uint32_t permitted, std::uint32_t effective)
{
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    std::array<__user_cap_data_struct, 2> sets{{{effective, permitted, 0}, {}}};
    return ::syscall(SYS_capset, &header, sets.data()) == 0;
}

} // namespace

bool assume_rights(const jobs::Setup& rights, const UniqueFd& user_ns)
{
    // FUSE compares all of the ids with those of the mount's owner.
    const uid_t uid = rights.uid();
    const gid_t gid = rights.gid();
    if (uid == ::geteuid() && gid == ::getegid() && !user_ns)
        return true;
    has_assumed = ::setgroups(rights.groups_size(), rights.groups().data()) == 0 &&
                  ::setresgid(gid, gid, gid) == 0 && ::prctl(PR_SET_KEEPCAPS, 1) == 0 &&
                  ::setresuid(uid, uid, uid) == 0 &&
                  (!user_ns || (set_capabilities(to_enter_namespace, to_enter_namespace) &&
                                ::setns(user_ns.get(), CLONE_NEWUSER) == 0));
    if (!has_assumed)
        return false;
    // A change of ids resets this.
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    ::prctl(PR_SET_DUMPABLE, 0);
    return set_capabilities(to_read, 0) || set_capabilities(0, 0);
}

UniqueFd open_mapped_file(const UniqueFd& place)
{
    UniqueFd file = reopen_if_regular(place);
    if (!file && errno == EACCES && has_assumed && set_capabilities(to_read, to_read)) {
        file = reopen_if_regular(place);
        set_capabilities(to_read, 0);
    }
    return file;
}

} // namespace cctrace
