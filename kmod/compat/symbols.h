/* SPDX-License-Identifier: GPL-2.0-only */
/* What the kernel has but does not export. */
#ifndef CCTRACE_COMPAT_SYMBOLS_H
#define CCTRACE_COMPAT_SYMBOLS_H

#include <linux/sched.h>
#include <linux/static_call.h>
#include <linux/wait.h>

/*
 * Makes static_call(cct_FUNCTION). With IBT, an unexported function's ENDBR
 * instruction is sealed, so a call through a pointer would trap.
 */
#define CCT_UNEXPORTED(function)	DEFINE_STATIC_CALL_RET0(cct_##function, function)

/* Whether @find found the function. If not, calls to it return 0. */
#define cct_bind(function, find)							\
	({										\
		unsigned long address = find(#function);				\
											\
		if (address)								\
			static_call_update(cct_##function, (typeof(&function))address);	\
		address != 0;								\
	})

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
struct tracepoint *cct_find_tracepoint(const char *name);

/* Zeroes if there is none. Any context; but only in the kernel's image is it quick. */
struct cct_function cct_function_at(unsigned long address);

/* __module_address(), for a caller that has preemption off. */
struct module *cct_module_at(unsigned long address);

/* task_call_func(): runs @func while @task can neither get nor leave a CPU. */
int cct_hold_task(struct task_struct *task, task_call_f func, void *arg);

#endif /* CCTRACE_COMPAT_SYMBOLS_H */
