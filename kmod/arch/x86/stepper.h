/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A stepper takes the plain frames of the kernel's image, which are nearly all.
 * It shares its struct unwind_state with the kernel's unwinder, which takes the
 * rest: modules, trampolines, BPF and interrupt entry. The kernel's
 * configuration selects orc.c or fp.c.
 */
#ifndef CCTRACE_ARCH_X86_STEPPER_H
#define CCTRACE_ARCH_X86_STEPPER_H

#include <asm/unwind.h>

#include "arch/port.h"
#include "unexported.h"

/* Return addresses that tracers plant. Only the kernel can see behind them. */
extern unsigned long cct_return_trampolines[2];

static __always_inline bool cct_is_plain_return(unsigned long address)
{
	return cct_in_kernel_image(address) && address != cct_return_trampolines[0] &&
	       address != cct_return_trampolines[1];
}

/* How many bytes lie on top of the return address at @ip, if that is in a retpoline; or -1. */
int cct_retpoline_depth(unsigned long ip);

void cct_stepper_init(void);

/* Puts @state at the caller of the function whose frame address is given. */
void cct_stepper_start(struct unwind_state *state, unsigned long *probe_frame);

/* Puts @state at the code that @regs were saved for, if they are on a stack. Only fp.c has it. */
bool cct_stepper_start_at_entry(struct unwind_state *state, struct pt_regs *regs);

/* Steps for as long as it can, and stores each frame that it arrives at. */
u64 *cct_stepper_run(struct unwind_state *state, struct cct_step_cache *cache,
		     u64 *out, const u64 *end);

/**
 * struct cct_interrupted - code that was stopped at any instruction, and not at a call
 * @ip: that instruction
 * @sp: the stack pointer there
 * @bp: the frame pointer there
 * @probed: a kprobe covers the instruction
 */
struct cct_interrupted {
	unsigned long ip, sp, bp;
	bool probed;
};

/*
 * Whether it is certain who called @code. If the kernel's unwinder would skip
 * that caller, @skipped receives the place of the return address.
 */
bool cct_stepper_find_caller(struct cct_step_cache *cache, struct task_struct *task,
			     const struct cct_interrupted *code, unsigned long **skipped);

/* Whether state->ip is that of an instruction, not a return address. */
bool cct_stepper_is_exact(const struct unwind_state *state);

/* Whether a walk that is done, short of user mode, ended at the root. */
bool cct_stepper_found_root(const struct unwind_state *state, bool guessed);

#endif /* CCTRACE_ARCH_X86_STEPPER_H */
