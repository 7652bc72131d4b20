// SPDX-License-Identifier: GPL-2.0-only
#include "compat/task_work.h"
#include "defer/defer.h"
#include "defer/run.h"

/*
 * Task-work raises events of its own after it ends (rseq, for one). If those
 * defer again, the task never gets back to user space. So after this many
 * deferrals of one frame that gained nothing, it is not deferred for a while.
 */
#define MAX_FAILURES	4

/* Only @task, or whoever holds it off its CPU, adds or changes its history. */
static struct cct_history *history_of(struct cct_requests *requests, struct task_struct *task)
{
	int slot = cct_slots_find(&requests->tasks, (unsigned long)task);

	if (slot < 0) {
		slot = cct_slots_add(&requests->tasks, (unsigned long)task);
		if (slot < 0)
			return NULL;
		memset(&requests->histories[slot], 0, sizeof(struct cct_history));
	}
	return &requests->histories[slot];
}

/* Makes @history be about the frame of @regs. */
static void set_frame(struct cct_history *history, const struct cct_user_regs *regs)
{
	if (history->ip == regs->reg[CCT_IP] && history->sp == regs->reg[CCT_SP] &&
	    history->fp == regs->reg[CCT_FP])
		return;
	*history = (struct cct_history) {
		.ip = regs->reg[CCT_IP],
		.sp = regs->reg[CCT_SP],
		.fp = regs->reg[CCT_FP],
		.paid_off = history->paid_off,
	};
}

static bool is_backing_off(struct cct_history *history)
{
	if (!time_before(jiffies, history->retry_at))
		history->failures = 0;
	return history->failures >= MAX_FAILURES;
}

/* A handler sees only that the map is stale. The last walk may know why it stays so. */
static void explain_backoff(const struct cct_history *history, struct cct_user_chain *chain)
{
	if (chain->ending == CCTRACE_ENDING_STALE_MAP &&
	    (history->ending == CCTRACE_ENDING_TABLE_MEMORY ||
	     history->ending == CCTRACE_ENDING_NO_MEMORY))
		chain->ending = history->ending;
}

static bool attach_copy(struct cct_request *request, const struct cct_deferral *deferral,
			const struct cct_user_chain *chain)
{
	struct cct_stack_copy *copy = cct_pool_get(&request->requests->copies);

	if (!copy)
		return false;
	if (cct_copy_stack_nofault(copy, deferral->last_map, &deferral->regs, chain->interpreted))
		request->copy = copy;
	else
		cct_pool_put(&request->requests->copies, copy);
	return true;
}

/* Returns the new cookie; or 0, and gives @chain the reason. */
static u64 request_walk(struct cct_requests *requests, const struct cct_deferral *deferral,
			struct cct_history *history, struct cct_user_chain *chain)
{
	struct cct_request *request;
	u64 cookie;

	if (!cct_task_work_is_open(deferral->task)) {
		chain->ending = CCTRACE_ENDING_EXITED;
		return 0;
	}
	request = cct_request_new(requests, cct_run_walk);
	if (!request || (deferral->last_map && !attach_copy(request, deferral, chain))) {
		if (request)
			cct_pool_put(&requests->pool, request);
		chain->ending = CCTRACE_ENDING_POOL_EMPTY;
		return 0;
	}

	request->history = history;
	request->regs = deferral->regs;
	request->regs_state = deferral->regs_state;
	request->bystander = deferral->bystander;
	request->periodic = deferral->periodic;
	request->deep = chain->ending == CCTRACE_ENDING_DEPTH_LIMIT;
	request->mm_id = cct_mm_id(deferral->task->mm);
	request->nr_kept = min_t(u32, chain->nr_frames, CCT_KEPT_FRAMES);
	memcpy(request->kept, chain->frames, request->nr_kept * sizeof(u64));

	cookie = atomic64_inc_return(&requests->last_cookie);
	WRITE_ONCE(history->cookie, cookie);
	cct_request_submit(request, deferral->task, cookie);
	/*
	 * An event can come after the kernel's last look at the task's flags. An
	 * interrupt then brings the task back before it runs one user instruction.
	 */
	if (deferral->task == current)
		irq_work_queue(this_cpu_ptr(requests->interrupts));
	cct_count(requests->core, DEFERRALS);
	return cookie;
}

/**
 * cct_defer_walk() - have a walk finished later
 * @requests: the session's
 * @deferral: what to defer
 * @chain: what the handler found. If the walk is deferred, it is emptied.
 *
 * Context: Under the guard.
 * Return: the cookie, or 0 if @chain is the final result.
 */
u64 cct_defer_walk(struct cct_requests *requests, const struct cct_deferral *deferral,
		   struct cct_user_chain *chain)
{
	struct cct_history *history = history_of(requests, deferral->task);
	u64 cookie;

	cct_assert_guarded();
	if (!history) {
		chain->ending = CCTRACE_ENDING_POOL_EMPTY;
		return 0;
	}

	set_frame(history, &deferral->regs);
	cookie = READ_ONCE(history->cookie);
	if (!cookie && is_backing_off(history))
		explain_backoff(history, chain);
	else if (!cookie)
		cookie = request_walk(requests, deferral, history, chain);
	if (cookie) {
		chain->nr_frames = 0;
		chain->ending = CCTRACE_ENDING_DEFERRED;
	}
	return cookie;
}

/*
 * Has @task, which is current or has not run yet, update its map. Walks do that
 * when they need to, except in exec and exit, where it is too late. A new task
 * starts from the map of its @parent, if that is not NULL. Under the guard.
 */
void cct_defer_update(struct cct_requests *requests, struct task_struct *task,
		      struct cct_map *parent)
{
	struct cct_request *request;

	request = cct_task_work_is_open(task) ? cct_request_new(requests, cct_run_update) : NULL;
	if (!request)
		return;
	if (parent)
		cct_map_bequeath(parent, &request->heritage);
	cct_request_submit(request, task, 0);
}

/* @task is about to be freed. */
void cct_requests_forget(struct cct_requests *requests, struct task_struct *task)
{
	int slot = cct_slots_find(&requests->tasks, (unsigned long)task);

	if (slot >= 0)
		cct_slots_remove(&requests->tasks, slot);
}
