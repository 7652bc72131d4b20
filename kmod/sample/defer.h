/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A walk that cannot finish in a handler becomes a request, which the task runs
 * as task-work before it returns to user space. Its stack cannot change until
 * then. The sample carries a cookie, and the result is written under the same.
 */
#ifndef CCTRACE_SAMPLE_DEFER_H
#define CCTRACE_SAMPLE_DEFER_H

#include <linux/sched.h>

#include "lib/pool.h"
#include "lib/slots.h"
#include "unwind/user_walk.h"

struct cct_map;
struct cct_session;
struct cct_user_chain;

/**
 * struct cct_requests - a session's deferred work
 * @pool: of struct cct_request
 * @copies: of struct cct_stack_copy
 * @tasks: the tasks that have deferred a walk
 * @histories: one for each slot of @tasks
 * @last_cookie: the newest
 */
struct cct_requests {
	struct cct_pool pool;
	struct cct_pool copies;
	struct cct_slots tasks;
	struct cct_history *histories;
	atomic64_t last_cookie;
};

/* What a request may assume about the registers. */
enum cct_regs_fate {
	CCT_REGS_STAY,		/* or go into a signal frame; else the stack has moved */
	CCT_REGS_CHANGE,	/* the kernel will change them, but not the stack */
	CCT_REGS_UNSAVED,	/* they are half written: take them later */
};

/**
 * struct cct_deferral - what to defer
 * @task: current, or a task that is held off its CPU
 * @regs: its user registers
 * @fate: what will become of them
 * @last_map: if the address space is about to go, its map; walk a copy of the stack
 */
struct cct_deferral {
	struct task_struct *task;
	struct cct_user_regs regs;
	enum cct_regs_fate fate;
	struct cct_map *last_map;
};

int cct_requests_alloc(struct cct_session *session);
void cct_requests_free(struct cct_requests *requests);

u64 cct_defer_walk(struct cct_session *session, const struct cct_deferral *deferral,
		   struct cct_user_chain *chain);
void cct_defer_mapping(struct cct_session *session, struct task_struct *task);
void cct_requests_forget(struct cct_requests *requests, struct task_struct *task);

bool cct_may_pause(struct cct_session *session, struct task_struct *task);

#endif /* CCTRACE_SAMPLE_DEFER_H */
