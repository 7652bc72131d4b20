/* SPDX-License-Identifier: GPL-2.0-only */
/* A request is a walk that is still to be finished, or a map to be updated. */
#ifndef CCTRACE_DEFER_REQUEST_H
#define CCTRACE_DEFER_REQUEST_H

#include <linux/task_work.h>
#include <linux/workqueue.h>

#include "core/pool.h"
#include "ring/ring.h"
#include "stack/walker.h"

#define CCT_KEPT_FRAMES	32

/**
 * struct cct_parking - walks that go on without their thread
 * @arrivals: parked since @work last ran
 * @waiting: the others; only @work uses the list
 * @nr: how many there are in all
 * @work: finishes those that it can
 * @on_answer: queues @work when the client answers
 */
struct cct_parking {
	struct llist_head arrivals;
	struct list_head waiting;
	atomic_t nr;
	struct delayed_work work;
	struct wait_queue_entry on_answer;
} ____cacheline_aligned;

/**
 * struct cct_requests - a session's deferred work
 * @core: the session
 * @rings: get the results
 * @walker: finds them
 * @pool: of struct cct_request
 * @copies: of struct cct_stack_copy, for handlers
 * @tasks: the tasks that have deferred a walk
 * @histories: one for each slot of @tasks
 * @interrupts: each does nothing but interrupt its CPU
 * @parking: requests that wait for a piece, with a copy of their stack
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
	struct cct_parking parking;
	atomic64_t last_cookie ____cacheline_aligned;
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
 * @parked: how many of them, in a row, were parked
 * @ending: that of the last of them
 * @retry_at: in jiffies, when to try again after too many of those
 * @paid_off: when the task's pauses, of any frame, will have been made up for
 */
struct cct_history {
	u64 cookie;
	u64 ip, sp, fp;
	u8 failures;
	u8 parked;
	enum cctrace_ending ending;
	unsigned long retry_at;
	u64 paid_off;
};

/**
 * struct cct_request - one piece of task-work
 * @work: on the task's list
 * @task: set last, and cleared when the work starts to run or is cancelled.
 *	A task cannot end with work pending, so this holds no reference.
 * @cookie: 0 if the request only updates the task's map
 * @requests: the session's
 * @history: the task's
 * @regs: those of the sample
 * @regs_state: what to expect of them
 * @mm_id: the address space of the sample
 * @copy: of its stack, or NULL
 * @bystander: the task is not traced, and is never paused
 * @periodic: the event is a timer or a counter
 * @deep: the stack was too deep for a handler
 * @past_copy: the ending if the walk leaves @copy
 * @whole_copy: it was not expected to
 * @missing: while it is parked, a frame in the piece that it needs
 * @since: in jiffies, since when it has
 * @answers: how many the client had given by then
 * @arrival: in the list of new parked requests
 * @parked: in that of the others
 * @nr_kept: the length of @kept
 * @kept: the first frames that the handler found, in case no more can be
 * @heritage: without a cookie, the map of a new task's parent, if its ranges are set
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
	bool bystander;
	bool periodic;
	bool deep;

	enum cctrace_ending past_copy;
	bool whole_copy;
	u64 missing;
	unsigned long since;
	int answers;
	struct llist_node arrival;
	struct list_head parked;

	u32 nr_kept;
	union {
		u64 kept[CCT_KEPT_FRAMES];
		struct cct_heritage heritage;
	};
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

/* Whether some walk may need the files of a process that has ended. */
static inline bool cct_requests_hold_copies(struct cct_requests *requests)
{
	return atomic_read(&requests->parking.nr) ||
	       !bitmap_empty(requests->copies.taken, requests->copies.nr);
}

/* Any context. Returns NULL if the pool is empty. */
struct cct_request *cct_request_new(struct cct_requests *requests, task_work_func_t run);
void cct_request_submit(struct cct_request *request, struct task_struct *task, u64 cookie);

/* The owner of a request calls these, in process context. */
void cct_request_walk_copy(struct cct_request *request, struct cct_user_chain *chain, u64 wait_ns);
void cct_request_publish(struct cct_request *request, const struct cct_user_chain *chain);
void cct_request_drop_copy(struct cct_request *request);
void cct_request_release(struct cct_request *request);

#endif /* CCTRACE_DEFER_REQUEST_H */
