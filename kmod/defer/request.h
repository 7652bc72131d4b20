/* SPDX-License-Identifier: GPL-2.0-only */
/* A request is a piece of task-work that finishes a walk. This is how its task runs it. */
#ifndef CCTRACE_DEFER_REQUEST_H
#define CCTRACE_DEFER_REQUEST_H

#include "core/pool.h"
#include "ring/ring.h"
#include "stack/walker.h"

#define CCT_KEPT_FRAMES	32

/**
 * struct cct_requests - a session's deferred work
 * @core: the session
 * @rings: get the results
 * @walker: finds them
 * @pool: of struct cct_request
 * @copies: of struct cct_stack_copy
 * @tasks: the tasks that have deferred a walk
 * @histories: one for each slot of @tasks
 * @interrupts: each does nothing but interrupt its CPU
 * @last_cookie: the newest
 */
struct cct_requests {
	struct cct_core *core;
	struct cct_ring __percpu *rings;
	struct cct_walker *walker;
	struct cct_pool pool;
	struct cct_pool copies;
	struct cct_slots tasks;
	struct cct_history *histories;
	struct irq_work __percpu *interrupts;
	atomic64_t last_cookie;
};

/* What a request may assume about the registers. */
enum cct_regs_state {
	CCT_REGS_STAY,		/* or go into a signal frame; else the stack has moved */
	CCT_REGS_CHANGE,	/* the kernel will change them, but not the stack */
	CCT_REGS_UNSAVED,	/* they are half written: take them later */
};

/**
 * struct cct_history - one task's latest deferral
 * @cookie: while it is pending; samples of the same frame share it
 * @ip: the frame
 * @sp: likewise
 * @fp: likewise
 * @failures: how many deferrals of that frame, in a row, did not help the handler
 * @ending: that of the last of them
 * @retry_at: in jiffies, when to try again after too many of those
 */
struct cct_history {
	u64 cookie;
	u64 ip, sp, fp;
	unsigned int failures;
	enum cctrace_ending ending;
	unsigned long retry_at;
};

/**
 * struct cct_request - one piece of task-work
 * @work: on the task's list
 * @task: set last, and cleared when the work starts to run or is cancelled.
 *	A task cannot end with work pending, so this holds no reference.
 * @cookie: 0 if the request only refreshes the task's map
 * @requests: the session's
 * @history: the task's
 * @regs: those of the sample
 * @regs_state: what to expect of them
 * @mm_id: the address space of the sample
 * @copy: of its stack, or NULL
 * @nr_kept: the length of @kept
 * @kept: the first frames that the handler found, in case no more can be
 */
struct cct_request {
	struct callback_head work;
	struct task_struct *task;
	u64 cookie;
	struct cct_requests *requests;
	struct cct_history *history;
	struct cct_user_regs regs;
	enum cct_regs_state regs_state;
	u64 mm_id;
	struct cct_stack_copy *copy;
	u32 nr_kept;
	u64 kept[CCT_KEPT_FRAMES];
};

/* Gives @chain room for its frames, or the ending that says why not. */
static inline bool cct_chain_alloc(const struct cct_core *core, struct cct_user_chain *chain)
{
	*chain = (struct cct_user_chain) {
		.frames = kvmalloc_array(core->config.max_stack, sizeof(u64),
					 GFP_KERNEL | __GFP_NORETRY | __GFP_NOWARN),
		.ending = CCTRACE_ENDING_NO_MEMORY,
	};
	return chain->frames;
}

int cct_requests_alloc(struct cct_requests *requests);
void cct_requests_free(struct cct_requests *requests);

bool cct_may_pause(const struct cct_core *core, struct task_struct *task);

/* Any context. Returns NULL if the pool is empty. */
struct cct_request *cct_request_new(struct cct_requests *requests);
void cct_request_submit(struct cct_request *request, struct task_struct *task, u64 cookie);

/* The owner of a request calls these, in process context. */
void cct_request_publish(struct cct_request *request, const struct cct_user_chain *chain);
void cct_request_release(struct cct_request *request);

#endif /* CCTRACE_DEFER_REQUEST_H */
