/* SPDX-License-Identifier: GPL-2.0-only */
/* What the kernel has but does not export. */
#ifndef CCTRACE_COMPAT_SYMBOLS_H
#define CCTRACE_COMPAT_SYMBOLS_H

#include <linux/sched.h>
#include <linux/wait.h>
#include <asm/insn.h>
#include <asm/stacktrace.h>

struct kprobe;

int cct_symbols_init(void);

struct cct_function {
	unsigned long start;
	unsigned long size;
};

static inline bool cct_function_holds(const struct cct_function *function, unsigned long address)
{
	return address - function->start < function->size;
}

/* These are slow, and for the module's initialization. They return zeroes on failure. */
unsigned long cct_find_symbol(const char *name);
unsigned long cct_require_symbol(const char *name);
struct cct_function cct_find_function(const char *name);

/* Zeroes if there is none. Any context; but only in the kernel's image is it quick. */
struct cct_function cct_function_at(unsigned long address);

/* task_call_func(): runs @func while @task can neither get nor leave a CPU. */
int cct_hold_task(struct task_struct *task, task_call_f func, void *arg);

/* get_stack_info(): describes the stack of @task or of this CPU that holds @address. */
int cct_find_stack(unsigned long *address, struct task_struct *task, struct stack_info *info);

bool cct_is_module_text(unsigned long address);

/* get_kprobe(), for a caller that has preemption off. */
struct kprobe *cct_kprobe_at(unsigned long address);

bool cct_decode(struct insn *insn, const u8 code[MAX_INSN_SIZE]);

#endif /* CCTRACE_COMPAT_SYMBOLS_H */
