/* SPDX-License-Identifier: GPL-2.0-only */
/* What the kernel has but does not export. */
#ifndef CCTRACE_COMPAT_SYMBOLS_H
#define CCTRACE_COMPAT_SYMBOLS_H

#include <linux/sched.h>
#include <linux/wait.h>
#include <asm/stacktrace.h>

int cct_symbols_init(void);

struct cct_function {
	unsigned long start;
	unsigned long size;
};

/* These are slow, and for the module's initialization. They return zeroes on failure. */
unsigned long cct_find_symbol(const char *name);
unsigned long cct_require_symbol(const char *name);
struct cct_function cct_find_function(const char *name);

/* task_call_func(): runs @func while @task can neither get nor leave a CPU. */
int cct_hold_task(struct task_struct *task, task_call_f func, void *arg);

/* get_stack_info(): describes the stack of @task or of this CPU that holds @address. */
int cct_find_stack(unsigned long *address, struct task_struct *task, struct stack_info *info);

#endif /* CCTRACE_COMPAT_SYMBOLS_H */
