/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A walk that cannot finish in a handler becomes a request, which the task runs
 * as task-work before it returns to user space. Its stack cannot change until
 * then. The sample carries a cookie, and the result is written under the same.
 */
#ifndef CCTRACE_DEFER_DEFER_H
#define CCTRACE_DEFER_DEFER_H

#include "defer/request.h"

/**
 * struct cct_deferral - what to defer
 * @task: current, or a task that is held off its CPU
 * @regs: its user registers
 * @regs_state: what will become of them
 * @last_map: if the address space is about to go, its map; walk a copy of the stack
 * @bystander: as in struct cct_request
 * @periodic: likewise
 */
struct cct_deferral {
	struct task_struct *task;
	struct cct_user_regs regs;
	enum cct_regs_state regs_state;
	struct cct_map *last_map;
	bool bystander;
	bool periodic;
};

u64 cct_defer_walk(struct cct_requests *requests, const struct cct_deferral *deferral,
		   struct cct_user_chain *chain);
void cct_defer_update(struct cct_requests *requests, struct task_struct *task,
		      struct cct_map *parent);
void cct_requests_forget(struct cct_requests *requests, struct task_struct *task);

#endif /* CCTRACE_DEFER_DEFER_H */
