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
#include "sample/request.h"
#include "sample/settle.h"

/* Running requests pause for at most four times max_pause_ms; this is on top. */
#define GRACE_MS	5000

/* One use of a request, which may be reused while we look at it. */
struct claim {
	struct cct_request *request;
	struct task_struct *task;
	u64 cookie;
};

static bool take_claim(struct claim *claim, struct cct_request *request)
{
	claim->request = request;

	/* A task is freed a grace period after it has run its last work. */
	rcu_read_lock();
	/* Both pair with submit(). */
	claim->task = smp_load_acquire(&request->task);
	claim->cookie = smp_load_acquire(&request->cookie);
	if (claim->task)
		get_task_struct(claim->task);
	rcu_read_unlock();
	return claim->task;
}

/* Once the task can get past its work, no sample may share the cookie. */
static bool confirm(void *arg)
{
	struct claim *claim = arg;

	if (claim->request->cookie != claim->cookie)
		return false;
	if (claim->cookie)
		cmpxchg(&claim->request->history->cookie, claim->cookie, 0);
	return true;
}

static bool cancel(struct claim *claim)
{
	if (!cct_task_work_cancel(claim->task, &claim->request->work, confirm, claim))
		return false;
	WRITE_ONCE(claim->request->task, NULL);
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

static void walk_remotely(struct cct_session *session, const struct claim *claim,
			  struct cct_user_chain *chain)
{
	const struct cct_request *request = claim->request;
	struct cct_user_regs regs = request->regs;
	struct cct_slow_walk slow = {
		.session = session,
		.regs = &regs,
		.task = claim->task,
		.may_wait = true,
	};

	if (request->fate == CCT_REGS_UNSAVED) {
		chain->ending = CCTRACE_ENDING_STACK_MOVED;
		return;
	}

	chain->ending = CCTRACE_ENDING_EXITED;
	slow.mm = get_task_mm(claim->task);
	if (!slow.mm)
		return;
	if (cct_mm_id(slow.mm) == request->mm_id)
		cct_walk_slowly(&slow, chain);
	if (!still_owns(claim->task, slow.mm)) {
		chain->nr_frames = 0;
		chain->ending = CCTRACE_ENDING_EXITED;
	}
	mmput(slow.mm);
}

static void walk_copy(struct cct_request *request, struct cct_user_chain *chain)
{
	struct cct_slow_walk slow = {
		.session = request->session,
		.regs = &request->regs,
		.copy = request->copy,
		.may_wait = true,
	};

	cct_walk_slowly(&slow, chain);
}

static void settle_one(struct cct_session *session, struct claim *claim)
{
	struct cct_request *request = claim->request;
	/* A copy is the owner's to read, and does not change: cancel first. */
	bool has_copy = READ_ONCE(request->copy);
	struct cct_user_chain chain;

	if (cct_chain_alloc(session, &chain) && !has_copy)
		walk_remotely(session, claim, &chain);
	if (cancel(claim)) {
		if (chain.frames && has_copy)
			walk_copy(request, &chain);
		cct_request_publish(request, &chain);
		cct_request_release(request);
	}
	kvfree(chain.frames);
}

/* Returns whether some walk with a cookie up to @last was still under way. */
static bool settle_pass(struct cct_session *session, u64 last)
{
	struct cct_pool *pool = &session->requests.pool;
	bool found = false;
	struct claim claim;
	unsigned int i;

	for_each_set_bit(i, pool->taken, pool->nr) {
		bool pending = take_claim(&claim, cct_pool_object(pool, i));
		bool due = claim.cookie && claim.cookie <= last;

		if (pending && due && !fatal_signal_pending(current))
			settle_one(session, &claim);
		if (pending)
			put_task_struct(claim.task);
		found |= due && test_bit(i, pool->taken);
	}
	return found;
}

int cct_requests_settle(struct cct_session *session)
{
	u64 last = atomic64_read(&session->requests.last_cookie);
	unsigned long deadline;

	if (!settle_pass(session, last))
		return 0;

	/* A request can be stuck behind other task-work. Its result counts as lost. */
	deadline = jiffies + msecs_to_jiffies(4 * session->config.max_pause_ms + GRACE_MS);
	do {
		schedule_timeout_killable(1);
		if (fatal_signal_pending(current))
			return -EINTR;
	} while (settle_pass(session, last) && time_before(jiffies, deadline));
	return 0;
}

void cct_requests_abandon(struct cct_session *session)
{
	struct cct_pool *pool = &session->requests.pool;
	struct claim claim;
	unsigned int i;

	for_each_set_bit(i, pool->taken, pool->nr) {
		if (!take_claim(&claim, cct_pool_object(pool, i)))
			continue;
		if (cancel(&claim))
			cct_request_release(claim.request);
		put_task_struct(claim.task);
	}

	/* The rest are running. Waking us would have them touch a freed session. */
	while (pool->nr && !bitmap_empty(pool->taken, pool->nr))
		schedule_timeout_idle(1);
	/* Pairs with the release in cct_pool_put(). */
	smp_mb();
}
