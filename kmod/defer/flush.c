// SPDX-License-Identifier: GPL-2.0-only
/*
 * A blocked task's stack is walked from outside, without waking it: walk first,
 * then cancel the request. A task runs its work before it returns to user space,
 * so if the request was still there to cancel, the stack stood still throughout.
 * If it was not, the task writes the result itself and ours is dropped.
 */
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>

#include "compat/task_work.h"
#include "defer/flush.h"

/* Running requests pause for at most four times max_pause_ms; this is on top. */
#define GRACE_MS	5000

/* What a request held when we looked. It may be reused meanwhile. */
struct pending {
	struct cct_request *request;
	struct task_struct *task;
	u64 cookie;
};

static bool find_pending(struct pending *pending, struct cct_request *request)
{
	pending->request = request;

	/* A task is freed a grace period after it has run its last work. */
	rcu_read_lock();
	/* Both pair with cct_request_submit(). */
	pending->task = smp_load_acquire(&request->task);
	pending->cookie = smp_load_acquire(&request->cookie);
	if (pending->task)
		get_task_struct(pending->task);
	rcu_read_unlock();
	return pending->task;
}

/* Once the task can get past its work, no sample may share the cookie. */
static bool confirm(void *arg)
{
	struct pending *pending = arg;

	if (pending->request->cookie != pending->cookie)
		return false;
	if (pending->cookie)
		cmpxchg(&pending->request->history->cookie, pending->cookie, 0);
	return true;
}

static bool cancel(struct pending *pending)
{
	if (!cct_task_work_cancel(pending->task, &pending->request->work, confirm, pending))
		return false;
	WRITE_ONCE(pending->request->task, NULL);
	return true;
}

/* Exec and exit let go of the stack while the work is still pending. */
static bool still_owns(struct task_struct *task, struct mm_struct *mm)
{
	bool leaving = READ_ONCE(task->flags) & PF_EXITING || task->in_execve;

	/* An exec that has finished since has changed the mm. */
	smp_rmb();
	return !leaving && READ_ONCE(task->mm) == mm;
}

static void walk_remotely(struct cct_requests *requests, const struct pending *pending,
			  struct cct_user_chain *chain)
{
	const struct cct_request *request = pending->request;
	struct cct_user_regs regs = request->regs;
	struct cct_sleepable_walk walk = {
		.walker = requests->walker,
		.regs = &regs,
		.task = pending->task,
		.may_wait = true,
	};

	if (request->regs_state == CCT_REGS_UNSAVED) {
		chain->ending = CCTRACE_ENDING_STACK_MOVED;
		return;
	}

	chain->ending = CCTRACE_ENDING_EXITED;
	walk.mm = get_task_mm(pending->task);
	if (!walk.mm)
		return;
	if (cct_mm_id(walk.mm) == request->mm_id)
		cct_walk_sleepable(&walk, chain);
	if (!still_owns(pending->task, walk.mm)) {
		chain->nr_frames = 0;
		chain->ending = CCTRACE_ENDING_EXITED;
	}
	mmput(walk.mm);
}

static void walk_copy(struct cct_request *request, struct cct_user_chain *chain)
{
	struct cct_sleepable_walk walk = {
		.walker = request->requests->walker,
		.regs = &request->regs,
		.copy = request->copy,
		.may_wait = true,
	};

	cct_walk_sleepable(&walk, chain);
}

static void flush_one(struct cct_requests *requests, struct pending *pending)
{
	struct cct_request *request = pending->request;
	/* A copy is the owner's to read, and does not change: cancel first. */
	bool has_copy = READ_ONCE(request->copy);
	struct cct_user_chain chain;

	if (cct_chain_alloc(requests->core, &chain) && !has_copy)
		walk_remotely(requests, pending, &chain);
	if (cancel(pending)) {
		if (chain.frames && has_copy)
			walk_copy(request, &chain);
		cct_request_publish(request, &chain);
		cct_request_release(request);
	}
	kvfree(chain.frames);
}

/* Returns whether some walk with a cookie up to @last was still under way. */
static bool flush_pass(struct cct_requests *requests, u64 last)
{
	struct cct_pool *pool = &requests->pool;
	bool found = false;
	struct pending pending;
	unsigned int i;

	for_each_set_bit(i, pool->taken, pool->nr) {
		bool queued = find_pending(&pending, cct_pool_object(pool, i));
		bool due = pending.cookie && pending.cookie <= last;

		if (queued && due && !fatal_signal_pending(current))
			flush_one(requests, &pending);
		if (queued)
			put_task_struct(pending.task);
		found |= due && test_bit(i, pool->taken);
	}
	return found;
}

int cct_requests_flush(struct cct_requests *requests)
{
	u64 last = atomic64_read(&requests->last_cookie);
	unsigned long deadline;

	if (!flush_pass(requests, last))
		return 0;

	/* A request can be stuck behind other task-work. Its result counts as lost. */
	deadline = jiffies + msecs_to_jiffies(4 * requests->core->config.max_pause_ms + GRACE_MS);
	do {
		schedule_timeout_killable(1);
		if (fatal_signal_pending(current))
			return -EINTR;
	} while (flush_pass(requests, last) && time_before(jiffies, deadline));
	return 0;
}

void cct_requests_cancel_all(struct cct_requests *requests)
{
	struct cct_pool *pool = &requests->pool;
	struct pending pending;
	unsigned int i;

	for_each_set_bit(i, pool->taken, pool->nr) {
		if (!find_pending(&pending, cct_pool_object(pool, i)))
			continue;
		if (cancel(&pending))
			cct_request_release(pending.request);
		put_task_struct(pending.task);
	}

	/* The rest are running. Waking us would have them touch a freed session. */
	while (pool->nr && !bitmap_empty(pool->taken, pool->nr))
		schedule_timeout_idle(1);
	/* Pairs with the release in cct_pool_put(). */
	smp_mb();
}
