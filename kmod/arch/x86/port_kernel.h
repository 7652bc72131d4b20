/* SPDX-License-Identifier: GPL-2.0-only */
/* What the rest of the module knows of x86-64. arch/port.h says what each name is for. */
#ifndef CCTRACE_ARCH_X86_PORT_KERNEL_H
#define CCTRACE_ARCH_X86_PORT_KERNEL_H

#include <linux/ftrace.h>
#include <linux/mm_types.h>
#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>
#include <asm/syscall.h>
#include <asm/ucontext.h>
#include <asm/unistd.h>

#include "entry.h"
#include "port_user.h"

#ifndef CONFIG_X86_64
#error "cctrace needs a 64-bit kernel"
#endif

#if !defined(CONFIG_UNWINDER_ORC) && !defined(CONFIG_UNWINDER_FRAME_POINTER)
#error "cctrace needs CONFIG_UNWINDER_ORC or CONFIG_UNWINDER_FRAME_POINTER"
#endif

#define CCT_RED_ZONE		128
#define CCT_CALL_PUSHES		8
#define CCT_KPROBE_IP_OFFSET	1
#define CCT_FTRACE_FLAGS	FTRACE_OPS_FL_SAVE_REGS
#define CCT_FTRACE_CALL_WITHIN	16
#define CCT_HAS_WATCHPOINTS	true

#define CCT_STEP_CACHE_BITS	10

/* Each stepper gives the members its own meaning. */
struct cct_step_cache {
	struct cct_step {
		unsigned long address;
		s16 sp_offset;
		s16 bp_offset;
		u8 base;
	} entry[1 << CCT_STEP_CACHE_BITS];
};

static inline u64 cct_mm_id(const struct mm_struct *mm)
{
	return mm->context.ctx_id;
}

static __always_inline bool cct_in_kernel_image(unsigned long address)
{
	return address - __START_KERNEL_map < KERNEL_IMAGE_SIZE;
}

static inline unsigned long cct_argument(struct ftrace_regs *regs, unsigned int index)
{
	return regs_get_kernel_argument(ftrace_get_regs(regs), index);
}

/* A program can set it without telling the kernel, but C libraries do not. */
static inline u64 cct_thread_pointer(const struct task_struct *task)
{
	return task->thread.fsbase;
}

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

static inline bool cct_in_last_syscall(const struct pt_regs *regs)
{
	return regs->orig_ax == __NR_execve || regs->orig_ax == __NR_execveat ||
	       regs->orig_ax == __NR_exit || regs->orig_ax == __NR_exit_group;
}

static inline bool cct_read_own_memory(void *to, u64 address, size_t size)
{
	return !copy_from_user_nmi(to, u64_to_user_ptr(address), size);
}

static inline u64 cct_return_address_of(const struct pt_regs *regs)
{
	u64 address;

	return cct_read_own_memory(&address, regs->sp, sizeof(address)) ? address : 0;
}

static inline u16 cct_read_own_code(u64 address)
{
	u16 code;

	return cct_read_own_memory(&code, address, sizeof(code)) ? code : 0;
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
			regs->ax, regs->dx, regs->cx, regs->bx,
			regs->si, regs->di, regs->bp, regs->sp,
			regs->r8, regs->r9, regs->r10, regs->r11,
			regs->r12, regs->r13, regs->r14, regs->r15,
			regs->ip,
		},
		.after_syscall = cct_is_after_syscall(&entry),
	};
}

static inline bool cct_same_frame(const struct cct_user_regs *saved, u64 ip, u64 sp, u64 bp)
{
	return sp == saved->reg[CCT_SP] && bp == saved->reg[CCT_FP] &&
	       (ip == saved->reg[CCT_IP] ||
		(saved->after_syscall && ip == saved->reg[CCT_IP] - CCT_SYSCALL_LENGTH));
}

/*
 * The task is in the same frame, or about to enter a signal handler that returns
 * to it: delivery writes nothing over the stack that it interrupts.
 */
static inline bool cct_stack_is_unchanged(const struct cct_user_regs *saved,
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

#endif /* CCTRACE_ARCH_X86_PORT_KERNEL_H */
