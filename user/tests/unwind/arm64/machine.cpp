// SPDX-License-Identifier: GPL-2.0-only
#include "../tracee.hpp"
#include "arch/arm64/instruction.hpp"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>

#include <cstring>

namespace cctrace::test {
namespace {

using arm64::bits;

template <typename Set>
Set get(pid_t thread, long kind)
{
    Set set{};
    iovec place{&set, sizeof set};
    ::ptrace(PTRACE_GETREGSET, thread, kind, &place);
    return set;
}

void go_on_with(pid_t thread, user_regs_struct regs)
{
    regs.pc += arm64::instruction_size;
    iovec place{&regs, sizeof regs};
    ::ptrace(PTRACE_SETREGSET, thread, NT_PRSTATUS, &place);
}

bool is_breakpoint(std::uint32_t word)
{
    return (word & 0xffe0001f) == 0xd4200000;
}

} // namespace

const char* const loader = "ld-linux-aarch64.so.1";

cct_user_regs registers_of(pid_t thread)
{
    const auto all = get<user_regs_struct>(thread, NT_PRSTATUS);
    cct_user_regs regs{};
    std::memcpy(regs.reg, &all, sizeof regs.reg);
    return regs;
}

std::uint64_t thread_pointer_of(pid_t thread)
{
    return get<std::uint64_t>(thread, NT_ARM_TLS);
}

Upcoming upcoming(const Tracee& tracee, const cct_user_regs& regs)
{
    using Flow = Upcoming::Flow;
    const auto one = arm64::decode(static_cast<std::uint32_t>(tracee.word_at(regs.reg[CCT_IP])),
                                   regs.reg[CCT_IP]);
    if (is_breakpoint(one.word))
        return {Flow::mark};
    if (one.is_system_call())
        return {regs.reg[8] == SYS_rt_sigreturn ? Flow::sigreturn : Flow::system_call};
    if (one.flow == arm64::Instruction::Flow::call)
        return {Flow::call};
    if (one.flow == arm64::Instruction::Flow::ret ||
        (one.flow == arm64::Instruction::Flow::jump && one.base == arm64::lr))
        return {Flow::ret};
    return {one.falls_through() || one.target ? Flow::other : Flow::computed_jump};
}

void pass_mark(pid_t thread)
{
    const auto regs = get<user_regs_struct>(thread, NT_PRSTATUS);
    if (is_breakpoint(::ptrace(PTRACE_PEEKTEXT, thread, regs.pc, nullptr)))
        go_on_with(thread, regs);
}

/// A store-exclusive always fails after a step. No other thread runs meanwhile.
bool emulate(const Tracee& tracee, pid_t thread, const cct_user_regs& before)
{
    const auto word = static_cast<std::uint32_t>(tracee.word_at(before.reg[CCT_IP]));
    if ((word & 0x3fe00000) != 0x08000000)
        return false;
    auto regs = get<user_regs_struct>(thread, NT_PRSTATUS);
    const std::uint64_t address = before.reg[bits(word, 5, 5)];
    const std::uint64_t value = bits(word, 0, 5) == 31 ? 0 : regs.regs[bits(word, 0, 5)];
    std::uint64_t memory = tracee.word_at(address);
    std::memcpy(&memory, &value, 1U << bits(word, 30, 2));
    ::ptrace(PTRACE_POKEDATA, thread, address, memory);
    regs.regs[bits(word, 16, 5)] = 0;
    go_on_with(thread, regs);
    return true;
}

cct_user_regs inside_system_call(cct_user_regs regs)
{
    regs.reg[CCT_IP] += arm64::instruction_size;
    regs.after_syscall = true;
    return regs;
}

} // namespace cctrace::test
