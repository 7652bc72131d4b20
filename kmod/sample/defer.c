// SPDX-License-Identifier: GPL-2.0-only
/* Making requests, and running them in the task that was sampled. */
#include <linux/task_work.h>

#include "compat/task_work.h"
#include "sample/own_work.h"
#include "sample/request.h"

#define MAX_COPIES	32
#define MAX_TASKS	32768

/*
 * Task-work raises events of its own after it ends (rseq, for one). If those
 * defer again, the task never gets back to user space. So after this many
 * deferrals that left the handler no better off, the frame gets a rest.
 */
#define MAX_FUTILE	4
#define REST_JIFFIES	2

/* Not real-time tasks. Nor clients: one could wait for itself, or two for each other. */
bool cct_may_pause(struct cct_session *session, struct task_struct *task)
{
	return !cct_has_flag(session, CCTRACE_F_NO_WAIT) &&
	       task->prio >= MAX_RT_PRIO && !cct_is_client(task);
}

void cct_request_publish(struct cct_request *request, const struct cct_user_chain *chain)
{
	struct cct_session *session = request->session;
	bool use_kept = chain->ending != CCTRACE_ENDING_COMPLETE &&
			chain->nr_frames < request->nr_kept;
	u32 nr_frames = use_kept ? request->nr_kept : chain->nr_frames;
	u32 size = sizeof(struct cctrace_result) + nr_frames * sizeof(u64);
	struct cctrace_result *result = NULL;
	struct cct_ring *ring;
	unsigned long flags;

	if (WARN_ON_ONCE(!cct_guard_enter(&flags)))
		return;
	ring = &this_cpu_ptr(session->cpus)->ring;
	if (ring->shared)
		result = cct_ring_reserve(ring, CCTRACE_RECORD_RESULT, 0, size);
	if (result) {
		result->cookie = request->cookie;
		result->nr_frames = nr_frames;
		result->ending = chain->ending;
		memset(result->reserved, 0, sizeof(result->reserved));
		if (nr_frames)
			memcpy(result + 1, use_kept ? request->kept : chain->frames,
			       nr_frames * sizeof(u64));
		cct_ring_commit(ring, size);
	} else {
		cct_count(session, DROPPED_RECORDS);
	}
	cct_guard_leave(flags);
}

/* The session can be freed as soon as its last request is back in the pool. */
void cct_request_release(struct cct_request *request)
{
	struct cct_requests *requests = &request->session->requests;

	if (request->copy) {
		cct_map_put(request->copy->map);
		cct_pool_put(&requests->copies, request->copy);
	}
	cct_pool_put(&requests->pool, request);
}

/* Returns why the sample's stack is not there to be walked, or COMPLETE. */
static enum cctrace_ending check_task(struct cct_request *request)
{
	struct pt_regs *regs = task_pt_regs(current);

	if (request->copy)
		return CCTRACE_ENDING_COMPLETE;
	if (!current->mm || cct_mm_id(current->mm) != request->mm_id)
		return CCTRACE_ENDING_EXITED;

	if (request->fate == CCT_REGS_UNSAVED) {
		if (!cct_is_native(regs))
			return CCTRACE_ENDING_COMPAT_TASK;
		cct_save_user_regs(&request->regs, current, regs);
	}
	if (request->fate == CCT_REGS_STAY && !cct_stack_stands(&request->regs, regs))
		return CCTRACE_ENDING_STACK_MOVED;
	return CCTRACE_ENDING_COMPLETE;
}

static void walk_own_stack(struct cct_request *request, struct cct_user_chain *chain)
{
	struct cct_session *session = request->session;
	struct cct_slow_walk slow = {
		.session = session,
		.regs = &request->regs,
		.copy = request->copy,
		.task = current,
		.mm = current->mm,
		.may_wait = cct_may_pause(session, current),
	};

	chain->ending = check_task(request);
	if (chain->ending != CCTRACE_ENDING_COMPLETE)
		return;

	cct_walk_slowly(&slow, chain);
	if (slow.patience.waited_ns) {
		cct_count(session, PAUSES);
		cct_count_add(session, PAUSE_NS, slow.patience.waited_ns);
	}
}

/* Whether a handler could now do what this request did. That also warms its cache. */
static bool has_helped(struct cct_request *request)
{
	struct cct_cpu *cpu = this_cpu_ptr(request->session->cpus);
	struct cct_user_chain chain;
	struct cct_map *map;

	if (request->copy || !cpu->scratch || !current->mm)
		return false;
	map = cct_map_of(&request->session->maps, current->mm);
	if (!cct_map_is_fresh(map, current->mm))
		return false;

	chain.frames = cpu->scratch->frames;
	cct_walk_on_spot(cpu, map, &request->regs, &chain);
	return !chain.unmapped && chain.ending != CCTRACE_ENDING_UNREADABLE_PAGE &&
	       chain.ending != CCTRACE_ENDING_TABLE_LATE;
}

static void update_history(struct cct_request *request, enum cctrace_ending ending)
{
	struct cct_history *history = request->history;
	unsigned long flags;

	if (WARN_ON_ONCE(!cct_guard_enter(&flags)))
		return;
	if (history->cookie == request->cookie)
		history->cookie = 0;
	history->futile = has_helped(request) ? 0 : history->futile + 1;
	history->retry_at = jiffies + REST_JIFFIES;
	history->ending = ending;
	cct_guard_leave(flags);
}

static void run_walk(struct cct_request *request)
{
	struct cct_user_chain chain;

	if (cct_chain_alloc(request->session, &chain))
		walk_own_stack(request, &chain);
	cct_request_publish(request, &chain);
	kvfree(chain.frames);
	update_history(request, chain.ending);
}

static void run_request(struct callback_head *work)
{
	struct cct_request *request = container_of(work, struct cct_request, work);
	int ticket = cct_own_work_begin();

	WRITE_ONCE(request->task, NULL);
	if (request->cookie)
		run_walk(request);
	else if (current->mm && !(current->flags & PF_EXITING))
		cct_map_put(cct_map_get(request->session, current, current->mm));

	/* From here on nothing may sleep: the module's exit relies on that. */
	cct_request_release(request);
	cct_own_work_end(ticket);
}

static struct cct_request *new_request(struct cct_session *session)
{
	struct cct_request *request = cct_pool_get(&session->requests.pool);

	if (request) {
		init_task_work(&request->work, run_request);
		request->session = session;
		request->copy = NULL;
	}
	return request;
}

static void submit(struct cct_request *request, struct task_struct *task, u64 cookie)
{
	/* Whoever sees this cookie in settle_one() sees the fields that go with it. */
	smp_store_release(&request->cookie, cookie);
	/* Likewise. */
	smp_store_release(&request->task, task);
	cct_task_work_add(task, &request->work);
}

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
static void turn_to(struct cct_history *history, const struct cct_user_regs *regs)
{
	if (history->ip == regs->reg[CCT_IP] && history->sp == regs->reg[CCT_SP] &&
	    history->bp == regs->reg[CCT_BP])
		return;
	*history = (struct cct_history) {
		.ip = regs->reg[CCT_IP],
		.sp = regs->reg[CCT_SP],
		.bp = regs->reg[CCT_BP],
	};
}

static bool is_resting(struct cct_history *history)
{
	if (history->futile < MAX_FUTILE)
		return false;
	if (time_before(jiffies, history->retry_at))
		return true;
	history->futile = 0;
	return false;
}

/* A handler sees only that the map is stale. The last walk may know why it stays so. */
static void explain_rest(const struct cct_history *history, struct cct_user_chain *chain)
{
	if (chain->ending == CCTRACE_ENDING_STALE_MAP &&
	    (history->ending == CCTRACE_ENDING_TABLE_MEMORY ||
	     history->ending == CCTRACE_ENDING_NO_MEMORY))
		chain->ending = history->ending;
}

static bool attach_copy(struct cct_request *request, const struct cct_deferral *deferral)
{
	struct cct_stack_copy *copy = cct_pool_get(&request->session->requests.copies);

	if (!copy)
		return false;
	/* Another thread may just have replaced the map, and dropped it. */
	if (!cct_map_tryget(deferral->last_map)) {
		cct_pool_put(&request->session->requests.copies, copy);
		return true;
	}
	copy->map = deferral->last_map;
	cct_copy_stack(copy, &deferral->regs);
	request->copy = copy;
	return true;
}

/* Returns the new cookie; or 0, and gives @chain the reason. */
static u64 request_walk(struct cct_session *session, const struct cct_deferral *deferral,
			struct cct_history *history, struct cct_user_chain *chain)
{
	struct cct_request *request;
	u64 cookie;

	if (!cct_task_work_is_open(deferral->task)) {
		chain->ending = CCTRACE_ENDING_EXITED;
		return 0;
	}
	request = new_request(session);
	if (!request || (deferral->last_map && !attach_copy(request, deferral))) {
		if (request)
			cct_request_release(request);
		chain->ending = CCTRACE_ENDING_POOL_EMPTY;
		return 0;
	}

	request->history = history;
	request->regs = deferral->regs;
	request->fate = deferral->fate;
	request->mm_id = cct_mm_id(deferral->task->mm);
	request->nr_kept = min_t(u32, chain->nr_frames, CCT_KEPT_FRAMES);
	memcpy(request->kept, chain->frames, request->nr_kept * sizeof(u64));

	cookie = atomic64_inc_return(&session->requests.last_cookie);
	WRITE_ONCE(history->cookie, cookie);
	submit(request, deferral->task, cookie);
	/*
	 * An event can come after the kernel's last look at the task's flags. An
	 * interrupt then brings the task back before it runs one user instruction.
	 */
	if (deferral->task == current)
		irq_work_queue(&this_cpu_ptr(session->cpus)->interrupt);
	cct_count(session, DEFERRALS);
	return cookie;
}

/**
 * cct_defer_walk() - have a walk finished later
 * @session: the session
 * @deferral: what to defer
 * @chain: what the handler found. If the walk is deferred, it is emptied.
 *
 * Context: Under the guard.
 * Return: the cookie, or 0 if @chain is the final result.
 */
u64 cct_defer_walk(struct cct_session *session, const struct cct_deferral *deferral,
		   struct cct_user_chain *chain)
{
	struct cct_history *history = history_of(&session->requests, deferral->task);
	u64 cookie;

	cct_assert_guarded();
	if (!history) {
		chain->ending = CCTRACE_ENDING_POOL_EMPTY;
		return 0;
	}

	turn_to(history, &deferral->regs);
	cookie = READ_ONCE(history->cookie);
	if (!cookie && is_resting(history))
		explain_rest(history, chain);
	else if (!cookie)
		cookie = request_walk(session, deferral, history, chain);
	if (cookie) {
		chain->nr_frames = 0;
		chain->ending = CCTRACE_ENDING_DEFERRED;
	}
	return cookie;
}

/*
 * Has @task, which is current or has not run yet, refresh its map. Walks do that
 * when they need to, except in exec and exit, where it is too late. Under the guard.
 */
void cct_defer_mapping(struct cct_session *session, struct task_struct *task)
{
	struct cct_request *request = cct_task_work_is_open(task) ? new_request(session) : NULL;

	if (request)
		submit(request, task, 0);
}

/* @task is about to be freed. */
void cct_requests_forget(struct cct_requests *requests, struct task_struct *task)
{
	int slot = cct_slots_find(&requests->tasks, (unsigned long)task);

	if (slot >= 0)
		cct_slots_remove(&requests->tasks, slot);
}

int cct_requests_alloc(struct cct_session *session)
{
	struct cct_requests *requests = &session->requests;

	requests->histories = vcalloc(MAX_TASKS, sizeof(*requests->histories));
	if (!requests->histories)
		return -ENOMEM;
	return cct_slots_init(&requests->tasks, MAX_TASKS) ?:
	       cct_pool_init(&requests->pool, session->config.requests,
			     sizeof(struct cct_request)) ?:
	       cct_pool_init(&requests->copies, min_t(u32, session->config.requests, MAX_COPIES),
			     sizeof(struct cct_stack_copy));
}

void cct_requests_free(struct cct_requests *requests)
{
	cct_pool_free(&requests->copies);
	cct_pool_free(&requests->pool);
	cct_slots_free(&requests->tasks);
	vfree(requests->histories);
}
