/* SPDX-License-Identifier: GPL-2.0-only */
/* What the rest of the module knows of arm64. arch/port.h says what each name is for. */
#ifndef CCTRACE_ARCH_ARM64_PORT_KERNEL_H
#define CCTRACE_ARCH_ARM64_PORT_KERNEL_H

#include <linux/ftrace.h>
#include <linux/mm.h>
#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>
#include <asm/syscall.h>
#include <asm/unistd.h>

#include "compat/symbols.h"
#include "port_user.h"

#if defined(CONFIG_CPU_BIG_ENDIAN) || !defined(CONFIG_VMAP_STACK)
#error "cctrace needs a little-endian kernel with CONFIG_VMAP_STACK"
#endif

/* The ABI has none, but Go saves its frame pointer just below sp. */
#define CCT_RED_ZONE		16
#define CCT_CALL_PUSHES		0
#define CCT_KPROBE_IP_OFFSET	0
#define CCT_FTRACE_CALL_WITHIN	16
/* The kernel steps over the access only for perf's own handler, so ours would trap for ever. */
#define CCT_HAS_WATCHPOINTS	false

#define CCT_STEP_CACHE_BITS	10

/* The address of an interrupted instruction, with an enum cct_frame_state in its low bits. */
struct cct_step_cache {
	unsigned long entry[1 << CCT_STEP_CACHE_BITS];
};

/* An ASID changes when they run out, so this is the structure's address. */
static inline u64 cct_mm_id(const struct mm_struct *mm)
{
	return (unsigned long)mm / SMP_CACHE_BYTES;
}

extern struct cct_function cct_kernel_text;

static __always_inline bool cct_in_kernel_image(unsigned long address)
{
	return cct_function_holds(&cct_kernel_text, address);
}

#ifdef CONFIG_DYNAMIC_FTRACE_WITH_ARGS
#define CCT_FTRACE_FLAGS		0
#define cct_argument(regs, index)	ftrace_regs_get_argument(regs, index)
#else
#define CCT_FTRACE_FLAGS		FTRACE_OPS_FL_SAVE_REGS
#define cct_argument(regs, index)	regs_get_kernel_argument(ftrace_get_regs(regs), index)
#endif

static inline u64 cct_thread_pointer(const struct task_struct *task)
{
	return task == current ? read_sysreg(tpidr_el0) : task->thread.uw.tp_value;
}

#define cct_fetch_caller_regs(to)						\
	do {									\
		(to)->pc = _RET_IP_;						\
		(to)->regs[CCT_FP] = (unsigned long)__builtin_frame_address(0);	\
		(to)->sp = 0;							\
		(to)->pstate = PSR_MODE_EL1h;					\
	} while (0)

static inline bool cct_is_native(struct pt_regs *regs)
{
	return !compat_user_mode(regs);
}

static inline bool cct_in_sigreturn(const struct pt_regs *regs)
{
	return regs->syscallno == __NR_rt_sigreturn;
}

static inline bool cct_in_last_syscall(const struct pt_regs *regs)
{
	return regs->syscallno == __NR_execve || regs->syscallno == __NR_execveat ||
	       regs->syscallno == __NR_exit || regs->syscallno == __NR_exit_group;
}

/* A context switch changes the page tables before it changes current. */
static inline bool cct_sees_own_memory(void)
{
	const struct mm_struct *mm = current->mm;

	return mm && (system_uses_ttbr0_pan() ||
		      (read_sysreg(ttbr0_el1) & ~(TTBR_ASID_MASK | TTBR_CNP_BIT)) ==
		      phys_to_ttbr(virt_to_phys(mm->pgd)));
}

static inline bool cct_read_own_memory(void *to, u64 address, size_t size)
{
	const void __user *from = u64_to_user_ptr(address);
	unsigned long left;

	if (!cct_sees_own_memory() || !access_ok(from, size))
		return false;
	pagefault_disable();
	left = raw_copy_from_user(to, from, size);
	pagefault_enable();
	return !left;
}

static inline u64 cct_return_address_of(const struct pt_regs *regs)
{
	return cct_strip_signature(regs->regs[CCT_LINK]);
}

/*
 * Interrupts are on before syscallno is set. That matters only for the calls that do not
 * return, since pc can then be in the next function.
 */
static inline bool cct_is_entering_last_syscall(const struct pt_regs *regs)
{
	const u64 nr = regs->regs[8];
	u32 insn;

	return unlikely(nr == __NR_rt_sigreturn || nr == __NR_exit || nr == __NR_exit_group) &&
	       cct_read_own_memory(&insn, regs->pc - CCT_INSN_SIZE, sizeof(insn)) &&
	       insn == CCT_INSN_SVC;
}

static inline void cct_save_user_regs(struct cct_user_regs *to, const struct task_struct *task,
				      const struct pt_regs *regs)
{
	/* x0 to x30, sp and pc. */
	memcpy(to->reg, &regs->user_regs, sizeof(to->reg));
	/* Exec moves pc while syscallno still names the call, but it also clears x8. */
	to->after_syscall = in_syscall(regs) ? (s32)regs->regs[8] == regs->syscallno :
					       task == current && cct_is_entering_last_syscall(regs);
}

/* To restart a system call, the kernel steps pc back; and forward again if it thinks better of it. */
static inline bool cct_same_frame(const struct cct_user_regs *saved, u64 pc, u64 sp, u64 fp)
{
	return sp == saved->reg[CCT_SP] && fp == saved->reg[CCT_FP] &&
	       pc + CCT_INSN_SIZE - saved->reg[CCT_IP] <= 2 * CCT_INSN_SIZE;
}

/*
 * The task is in the same frame, or about to enter a signal handler that returns
 * to it: delivery writes nothing over the stack that it interrupts.
 */
static inline bool cct_stack_is_unchanged(const struct cct_user_regs *saved,
					  const struct pt_regs *regs)
{
	struct {
		u64 fp, lr, sp, pc;
	} interrupted;

	return cct_same_frame(saved, regs->pc, regs->sp, regs->regs[CCT_FP]) ||
	       (cct_read_own_memory(&interrupted, regs->sp + cct_signal_frame_offset(CCT_FP),
				    sizeof(interrupted)) &&
		cct_same_frame(saved, interrupted.pc, interrupted.sp, interrupted.fp));
}

#endif /* CCTRACE_ARCH_ARM64_PORT_KERNEL_H */
