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

/* How long running requests may take, on top of any wait for a piece. */
#define GRACE		(5 * HZ)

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

static u64 wait_limit(const struct cct_requests *requests)
{
	return jiffies_to_nsecs(cct_piece_timeout(requests->walker->tables));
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
		.deep = request->deep,
		.wait_ns = wait_limit(requests),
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
	mmput_async(walk.mm);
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
			cct_request_walk_copy(request, &chain, wait_limit(requests));
		cct_request_publish(request, &chain);
		cct_request_release(request);
	}
	kvfree(chain.frames);
}

/* Returns whether some walk with a cookie up to @last is still under way. */
static bool flush_pass(struct cct_requests *requests, u64 last)
{
	struct cct_pool *pool = &requests->pool;
	struct pending pending;
	bool left = false;
	unsigned int i;

	for_each_set_bit(i, pool->taken, pool->nr) {
		bool queued = find_pending(&pending, cct_pool_object(pool, i));
		bool due = pending.cookie && pending.cookie <= last;

		if (queued && due && !fatal_signal_pending(current))
			flush_one(requests, &pending);
		if (queued)
			put_task_struct(pending.task);
		left |= due && test_bit(i, pool->taken);
	}
	return left;
}

/* A request can be stuck behind other task-work. Its result then counts as lost. */
int cct_requests_flush(struct cct_requests *requests)
{
	const unsigned long timeout = 2 * cct_piece_timeout(requests->walker->tables) + GRACE;
	u64 last = atomic64_read(&requests->last_cookie);
	unsigned long deadline = jiffies + timeout;
	bool hurried = false;

	while (flush_pass(requests, last) && time_before(jiffies, deadline)) {
		/* Walks that had been waiting are about to end. */
		if (!hurried && cct_is_hurried(requests->core)) {
			hurried = true;
			deadline = jiffies + HZ / 2;
		}
		schedule_timeout_killable(1);
		if (fatal_signal_pending(current))
			return -EINTR;
	}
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
}

/*
 * The rest are running, or parked, or stranded behind other task-work for as long
 * as that takes. Waking us would have them touch a freed session.
 */
void cct_requests_drain(struct cct_requests *requests)
{
	struct cct_pool *pool = &requests->pool;
	unsigned long looks;

	for (looks = 0; pool->nr && !bitmap_empty(pool->taken, pool->nr); looks++)
		schedule_timeout_idle(looks < HZ ? 1 : HZ / 4);
	/* Pairs with the release in cct_pool_put(). */
	smp_mb();
}
