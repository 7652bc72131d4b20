/* SPDX-License-Identifier: GPL-2.0-only */
/* A request, as its task (defer.c) and the client (settle.c) both see it. */
#ifndef CCTRACE_SAMPLE_REQUEST_H
#define CCTRACE_SAMPLE_REQUEST_H

#include "sample/user_chain.h"

#define CCT_KEPT_FRAMES	32

/**
 * struct cct_history - one task's latest deferral
 * @cookie: while it is pending; samples of the same frame share it
 * @ip: the frame
 * @sp: likewise
 * @bp: likewise
 * @futile: how many deferrals of that frame, in a row, changed nothing
 * @ending: that of the last of them
 * @retry_at: in jiffies, when to try again after too many of those
 */
struct cct_history {
	u64 cookie;
	u64 ip, sp, bp;
	unsigned int futile;
	enum cctrace_ending ending;
	unsigned long retry_at;
};

/**
 * struct cct_request - one piece of task-work
 * @work: on the task's list
 * @task: set last, and cleared when the work starts to run or is cancelled.
 *	A task cannot end with work pending, so this holds no reference.
 * @cookie: 0 if the request only refreshes the task's map
 * @session: the session
 * @history: the task's
 * @regs: those of the sample
 * @fate: what to expect of them
 * @mm_id: the address space of the sample
 * @copy: of its stack, or NULL
 * @nr_kept: the length of @kept
 * @kept: the first frames that the handler found, in case no more can be
 */
struct cct_request {
	struct callback_head work;
	struct task_struct *task;
	u64 cookie;
	struct cct_session *session;
	struct cct_history *history;
	struct cct_user_regs regs;
	enum cct_regs_fate fate;
	u64 mm_id;
	struct cct_stack_copy *copy;
	u32 nr_kept;
	u64 kept[CCT_KEPT_FRAMES];
};

/* Gives @chain room for its frames, or the ending that says why not. */
static inline bool cct_chain_alloc(struct cct_session *session, struct cct_user_chain *chain)
{
	*chain = (struct cct_user_chain) {
		.frames = kvmalloc_array(session->config.max_stack, sizeof(u64),
					 GFP_KERNEL | __GFP_NORETRY | __GFP_NOWARN),
		.ending = CCTRACE_ENDING_NO_MEMORY,
	};
	return chain->frames;
}

/* The owner of a request calls these, in process context. */
void cct_request_publish(struct cct_request *request, const struct cct_user_chain *chain);
void cct_request_release(struct cct_request *request);

#endif /* CCTRACE_SAMPLE_REQUEST_H */
