/* SPDX-License-Identifier: GPL-2.0-only */
/* A uretprobe replaces a return address on the stack, and the kernel keeps the true one. */
#ifndef CCTRACE_STACK_PROBES_H
#define CCTRACE_STACK_PROBES_H

#include <linux/sched.h>

/* Any context. That of the frame which returns with @sp, or 0. */
u64 cct_probed_return(struct task_struct *task, u64 sp);

struct cct_stack_copy;

/* Puts the true ones back in a copy of current's stack, which may outlive them. */
void cct_unprobe_copy(struct cct_stack_copy *copy);

#endif /* CCTRACE_STACK_PROBES_H */
