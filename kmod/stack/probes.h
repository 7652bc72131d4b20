/* SPDX-License-Identifier: GPL-2.0-only */
/* A uretprobe replaces a return address, and the kernel keeps the true one. */
#ifndef CCTRACE_STACK_PROBES_H
#define CCTRACE_STACK_PROBES_H

#include <linux/sched.h>
#include <linux/uprobes.h>

/* Any context. That of the frame which returns with @sp, or 0. */
u64 cct_probed_return(struct task_struct *task, u64 sp);

/* For a copy of a stack, which may outlive them. @sp is that of the frame returned to. */
struct cct_probed_returns {
	unsigned int nr;
	struct {
		u64 sp, address;
	} newest_first[MAX_URETPROBE_DEPTH];
};

/* Any context. Those of current. */
void cct_save_probed_returns(struct cct_probed_returns *saved);

static inline u64 cct_saved_return(const struct cct_probed_returns *saved, u64 sp)
{
	unsigned int i;

	for (i = 0; i < saved->nr; i++)
		if (saved->newest_first[i].sp == sp)
			return saved->newest_first[i].address;
	return 0;
}

#endif /* CCTRACE_STACK_PROBES_H */
