// SPDX-License-Identifier: GPL-2.0-only
#include "../tracee.hpp"
#include "arch/x86/instruction.hpp"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>

namespace cctrace::test {
namespace {

user_regs_struct all_registers_of(pid_t thread)
{
    user_regs_struct regs{};
    ::ptrace(PTRACE_GETREGS, thread, nullptr, &regs);
    return regs;
}

bool is_retpoline(const Tracee& tracee, std::uint64_t call)
{
    constexpr std::uint64_t pause_and_lfence = 0xe8ae0f90f3;
    return (tracee.word_at(call + 5) & 0xffffffffff) == pause_and_lfence;
}

} // namespace

const char* const loader = "ld-linux-x86-64.so.2";

cct_user_regs registers_of(pid_t thread)
{
    const user_regs_struct r = all_registers_of(thread);
    return {{r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9, r.r10, r.r11,
             r.r12, r.r13, r.r14, r.r15, r.rip},
            false};
}

std::uint64_t thread_pointer_of(pid_t thread)
{
    return all_registers_of(thread).fs_base;
}

Upcoming upcoming(const Tracee& tracee, const cct_user_regs& regs)
{
    using Flow = Upcoming::Flow;
    const auto ip = regs.reg[CCT_IP];
    std::array<std::uint8_t, 16> bytes{};
    tracee.read(ip, bytes.data(), bytes.size());
    if (bytes[0] == 0xcc)
        return {Flow::mark};
    if (bytes[0] == 0x0f && bytes[1] == 0x05)
        return {regs.reg[CCTRACE_X86_AX] == SYS_rt_sigreturn ? Flow::sigreturn : Flow::system_call};

    const auto one = x86::decode(bytes, ip).value();
    if (one.flow == x86::Instruction::Flow::call)
        return {Flow::call, is_retpoline(tracee, ip),
                is_retpoline(tracee, one.target) && ip - one.target < 32};
    if (one.flow == x86::Instruction::Flow::ret)
        return {Flow::ret};
    return {one.falls_through() || one.target ? Flow::other : Flow::computed_jump};
}

void pass_mark(pid_t) {}

bool emulate(const Tracee&, pid_t, const cct_user_regs&)
{
    return false;
}

cct_user_regs inside_system_call(cct_user_regs regs)
{
    regs.reg[CCT_IP] += 2;
    regs.reg[CCTRACE_X86_CX] = regs.reg[CCT_IP];
    regs.reg[CCTRACE_X86_AX] = -ENOSYS;
    regs.after_syscall = true;
    return regs;
}

} // namespace cctrace::test
