// SPDX-License-Identifier: GPL-2.0-only
// How the module recognises a system call. No guest has FRED, so the registers are made up.
#include "arch/x86/entry.h"
#include "tests/support/catch.hpp"

#include <cerrno>

namespace {

constexpr __u64 after_call = 0x401002;
constexpr __u64 handler = 0x402000;
constexpr __u64 read_call = 0;
constexpr __u64 write_call = 1;
constexpr int erestartsys = 512;

__u16 read_code(__u64 address)
{
    return address == after_call - 2 ? 0x050f : 0x9090;
}

/// The ss word as FRED saves it for 64-bit user code.
constexpr __u64 fred_ss(__u64 type, __u64 vector)
{
    return 2ULL << 60 | 1ULL << 57 | type << 48 | vector << 32 | 0x2b;
}

/// In a write(). FRED leaves cx as the program had it.
cct_entry in_call(bool fred)
{
    return {
        .fred = fred,
        .ip = after_call,
        .ax = static_cast<__u64>(-ENOSYS),
        .cx = fred ? 42 : after_call,
        .orig_ax = write_call,
        .ssx = fred ? fred_ss(7, 1) : 0x2b,
        .read_code = read_code,
    };
}

TEST_CASE("a system call is recognised until the kernel moves ip, with FRED as without")
{
    cct_entry entry = in_call(GENERATE(false, true));
    CAPTURE(entry.fred);
    CHECK(cct_is_after_syscall(&entry));

    SECTION("it has its result, which may be its own number")
    {
        entry.ax = GENERATE(write_call, 0, 4096, -EBADF, -erestartsys);
        CHECK(cct_is_after_syscall(&entry));
    }
    SECTION("it is about to be restarted")
    {
        entry.ax = entry.orig_ax = GENERATE(read_call, write_call);
        entry.ip -= 2;
        CHECK_FALSE(cct_is_after_syscall(&entry));
    }
    SECTION("a signal handler or a new program is about to start")
    {
        entry.ax = 0;
        entry.ip = handler;
        CHECK_FALSE(cct_is_after_syscall(&entry));
    }
    SECTION("an interrupt came just after it")
    {
        entry.orig_ax = -1;
        CHECK_FALSE(cct_is_after_syscall(&entry));
    }
}

TEST_CASE("with FRED, a blocked task's call is recognised without reading its code")
{
    cct_entry entry = in_call(true);
    entry.read_code = nullptr;
    CHECK(cct_is_after_syscall(&entry));
    entry.ax = 0;
    CHECK_FALSE(cct_is_after_syscall(&entry));
}

TEST_CASE("with FRED, neither int 0x80 nor a cx that equals ip makes a system call")
{
    cct_entry entry = in_call(true);
    entry.cx = entry.ip;
    entry.ssx = fred_ss(4, 0x80);
    CHECK_FALSE(cct_is_after_syscall(&entry));
}

} // namespace
