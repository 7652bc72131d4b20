// SPDX-License-Identifier: GPL-2.0-only
// What stepping needs to know of the machine. The folder of each port has its machine.cpp.
#pragma once

#include "unwind/cursor.h"

#include <sys/types.h>

#include <cstdint>

namespace cctrace::test {

class Tracee;

/// What the next instruction is.
struct Upcoming {
    enum class Flow { other, mark, system_call, sigreturn, call, ret, computed_jump };
    Flow flow = Flow::other;
    /// The call inside a retpoline, and one that leads to such a call just before it.
    bool is_retpoline = false;
    bool enters_retpoline = false;
};

/// The file name of the loader.
extern const char* const loader;

// A thread is stopped under ptrace.
cct_user_regs registers_of(pid_t thread);
std::uint64_t thread_pointer_of(pid_t thread);
Upcoming upcoming(const Tracee& tracee, const cct_user_regs& regs);
/// Moves on from the mark that has just stopped the thread, if it was one.
void pass_mark(pid_t thread);
/// Carries the next instruction out, if it cannot work while the thread is being stepped.
bool emulate(const Tracee& tracee, pid_t thread, const cct_user_regs& regs);
/// As a tracepoint at the entry of the upcoming system call finds them.
cct_user_regs inside_system_call(cct_user_regs regs);

} // namespace cctrace::test
