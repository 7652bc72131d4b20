/* SPDX-License-Identifier: GPL-2.0-only */
/* What the module knows of x86-64, outside the walkers. */
#ifndef CCTRACE_ARCH_H
#define CCTRACE_ARCH_H

#include <linux/mm_types.h>
#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>
#include <asm/syscall.h>
#include <asm/ucontext.h>
#include <asm/unistd.h>

#include "unwind/user_entry.h"
#include "unwind/user_walk.h"

/* Names an address space, and is never used again. */
static inline u64 cct_mm_id(const struct mm_struct *mm)
{
	return mm->context.ctx_id;
}

/* The image cannot be unloaded, so its addresses keep their meaning. */
static __always_inline bool cct_in_kernel_image(unsigned long address)
{
	return address - __START_KERNEL_map < KERNEL_IMAGE_SIZE;
}

/* Tracepoints make up registers that hold only an ip and a frame address. */
static inline bool cct_regs_are_real(const struct pt_regs *regs)
{
	return regs->flags & X86_EFLAGS_FIXED;
}

/* Does for a probe function what perf does for its own. */
#define cct_fetch_caller_regs(regs)						\
	do {									\
		(regs)->ip = _RET_IP_;						\
		(regs)->sp = (unsigned long)__builtin_frame_address(0);		\
		(regs)->cs = __KERNEL_CS;					\
		(regs)->flags = 0;						\
	} while (0)

static inline bool cct_is_native(struct pt_regs *regs)
{
	return user_64bit_mode(regs);
}

static inline bool cct_in_sigreturn(const struct pt_regs *regs)
{
	return regs->orig_ax == __NR_rt_sigreturn;
}

/* Whether the system call under way ends the program if it succeeds. */
static inline bool cct_in_last_syscall(const struct pt_regs *regs)
{
	return regs->orig_ax == __NR_execve || regs->orig_ax == __NR_execveat ||
	       regs->orig_ax == __NR_exit || regs->orig_ax == __NR_exit_group;
}

static inline u16 cct_read_own_code(u64 address)
{
	u16 code;

	return copy_from_user_nmi(&code, u64_to_user_ptr(address), sizeof(code)) ? 0 : code;
}

static inline void cct_save_user_regs(struct cct_user_regs *to, const struct task_struct *task,
				      const struct pt_regs *regs)
{
	const struct cct_entry entry = {
		.ip = regs->ip,
		.ax = regs->ax,
		.cx = regs->cx,
		.orig_ax = regs->orig_ax,
#ifdef CONFIG_X86_FRED
		.fred = cpu_feature_enabled(X86_FEATURE_FRED),
		.ssx = regs->ssx,
#endif
		.read_code = task == current ? cct_read_own_code : NULL,
	};

	*to = (struct cct_user_regs) {
		.reg = {
			[CCT_AX] = regs->ax,	[CCT_DX] = regs->dx,
			[CCT_CX] = regs->cx,	[CCT_BX] = regs->bx,
			[CCT_SI] = regs->si,	[CCT_DI] = regs->di,
			[CCT_BP] = regs->bp,	[CCT_SP] = regs->sp,
			[CCT_R8] = regs->r8,	[CCT_R9] = regs->r9,
			[CCT_R10] = regs->r10,	[CCT_R11] = regs->r11,
			[CCT_R12] = regs->r12,	[CCT_R13] = regs->r13,
			[CCT_R14] = regs->r14,	[CCT_R15] = regs->r15,
			[CCT_IP] = regs->ip,
		},
		.after_syscall = cct_is_after_syscall(&entry),
	};
}

static inline bool cct_same_frame(const struct cct_user_regs *saved, u64 ip, u64 sp, u64 bp)
{
	return sp == saved->reg[CCT_SP] && bp == saved->reg[CCT_BP] &&
	       (ip == saved->reg[CCT_IP] ||
		(saved->after_syscall && ip == saved->reg[CCT_IP] - CCT_SYSCALL_LENGTH));
}

/*
 * Whether current, with @regs, still has the stack that it had with @saved. It is
 * in that frame, or about to enter a signal handler that returns to it: delivery
 * writes nothing over the stack that it interrupts.
 */
static inline bool cct_stack_stands(const struct cct_user_regs *saved,
				    const struct pt_regs *regs)
{
	/* A handler's third argument, which follows its return address. */
	const struct ucontext __user *interrupted = (void __user *)regs->dx;
	struct sigcontext context;

	if (cct_same_frame(saved, regs->ip, regs->sp, regs->bp))
		return true;
	return regs->dx == regs->sp + sizeof(long) &&
	       !copy_from_user_nofault(&context, &interrupted->uc_mcontext, sizeof(context)) &&
	       cct_same_frame(saved, context.ip, context.sp, context.bp);
}

#endif /* CCTRACE_ARCH_H */
