// SPDX-License-Identifier: GPL-2.0-only
#include <linux/task_work.h>

#include "compat/task_work.h"
#include "core/own_work.h"
#include "defer/request.h"

#define MAX_COPIES	32
#define MAX_TASKS	32768
#define BACKOFF_JIFFIES	2

/* Not real-time tasks. Nor clients: one could wait for itself, or two for each other. */
bool cct_may_pause(const struct cct_core *core, struct task_struct *task)
{
	return !cct_has_flag(core, CCTRACE_F_NO_WAIT) &&
	       task->prio >= MAX_RT_PRIO && !cct_is_client(task);
}

void cct_request_publish(struct cct_request *request, const struct cct_user_chain *chain)
{
	struct cct_requests *requests = request->requests;
	bool use_kept = chain->ending != CCTRACE_ENDING_COMPLETE &&
			chain->nr_frames < request->nr_kept;
	struct cctrace_result result = {
		.record.type = CCTRACE_RECORD_RESULT,
		.cookie = request->cookie,
		.nr_frames = use_kept ? request->nr_kept : chain->nr_frames,
		.ending = chain->ending,
	};
	unsigned long flags;

	if (WARN_ON_ONCE(!cct_guard_enter(&flags)))
		return;
	if (!cct_ring_write(requests->rings, &result.record, sizeof(result),
			    use_kept ? request->kept : chain->frames,
			    result.nr_frames * sizeof(u64), NULL, 0))
		cct_count(requests->core, DROPPED_RECORDS);
	cct_guard_leave(flags);
}

/* The session can be freed as soon as its last request is back in the pool. */
void cct_request_release(struct cct_request *request)
{
	struct cct_requests *requests = request->requests;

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

	if (request->regs_state == CCT_REGS_UNSAVED) {
		if (!cct_is_native(regs))
			return CCTRACE_ENDING_COMPAT_TASK;
		cct_save_user_regs(&request->regs, current, regs);
	}
	if (request->regs_state == CCT_REGS_STAY && !cct_stack_is_unchanged(&request->regs, regs))
		return CCTRACE_ENDING_STACK_MOVED;
	return CCTRACE_ENDING_COMPLETE;
}

static void walk_own_stack(struct cct_request *request, struct cct_user_chain *chain)
{
	struct cct_core *core = request->requests->core;
	struct cct_sleepable_walk walk = {
		.walker = request->requests->walker,
		.regs = &request->regs,
		.copy = request->copy,
		.task = current,
		.mm = current->mm,
		.may_wait = cct_may_pause(core, current),
	};

	chain->ending = check_task(request);
	if (chain->ending != CCTRACE_ENDING_COMPLETE)
		return;

	cct_walk_sleepable(&walk, chain);
	if (walk.budget.waited_ns) {
		cct_count(core, PAUSES);
		cct_count_add(core, PAUSE_NS, walk.budget.waited_ns);
	}
}

/* Whether a handler could now do what this request did. That also warms its cache. */
static bool has_helped(struct cct_request *request, u64 *room)
{
	struct cct_walker *walker = request->requests->walker;
	struct cct_user_chain chain = { .frames = room };
	struct cct_map *map;

	if (request->copy || !room || !current->mm)
		return false;
	map = cct_map_of(walker->maps, current->mm);
	if (!cct_map_is_fresh(map, current->mm))
		return false;

	cct_walk_nofault(walker, map, &request->regs, &chain);
	return !chain.unmapped && chain.ending != CCTRACE_ENDING_UNREADABLE_PAGE &&
	       chain.ending != CCTRACE_ENDING_TABLE_LATE;
}

/* Overwrites the frames of @chain. */
static void update_history(struct cct_request *request, struct cct_user_chain *chain)
{
	struct cct_history *history = request->history;
	unsigned long flags;

	if (WARN_ON_ONCE(!cct_guard_enter(&flags)))
		return;
	if (history->cookie == request->cookie)
		history->cookie = 0;
	history->failures = has_helped(request, chain->frames) ? 0 : history->failures + 1;
	history->retry_at = jiffies + BACKOFF_JIFFIES;
	history->ending = chain->ending;
	cct_guard_leave(flags);
}

static void run_walk(struct cct_request *request)
{
	struct cct_user_chain chain;

	if (cct_chain_alloc(request->requests->core, &chain))
		walk_own_stack(request, &chain);
	cct_request_publish(request, &chain);
	update_history(request, &chain);
	kvfree(chain.frames);
}

static void run_request(struct callback_head *work)
{
	struct cct_request *request = container_of(work, struct cct_request, work);
	int ticket = cct_own_work_begin();

	WRITE_ONCE(request->task, NULL);
	if (request->cookie)
		run_walk(request);
	else if (current->mm && !(current->flags & PF_EXITING))
		cct_map_put(cct_map_get(request->requests->walker->maps, current, current->mm));

	/* From here on nothing may sleep: the module's exit relies on that. */
	cct_request_release(request);
	cct_own_work_end(ticket);
}

struct cct_request *cct_request_new(struct cct_requests *requests)
{
	struct cct_request *request = cct_pool_get(&requests->pool);

	if (request) {
		init_task_work(&request->work, run_request);
		request->requests = requests;
		request->copy = NULL;
	}
	return request;
}

void cct_request_submit(struct cct_request *request, struct task_struct *task, u64 cookie)
{
	/* Whoever sees this cookie in flush_one() sees the fields that go with it. */
	smp_store_release(&request->cookie, cookie);
	/* Likewise. */
	smp_store_release(&request->task, task);
	cct_task_work_add(task, &request->work);
}

static void do_nothing(struct irq_work *work)
{
}

int cct_requests_alloc(struct cct_requests *requests)
{
	u32 nr = requests->core->config.requests;
	unsigned int cpu;

	requests->interrupts = alloc_percpu(struct irq_work);
	if (!requests->interrupts)
		return -ENOMEM;
	for_each_possible_cpu(cpu)
		*per_cpu_ptr(requests->interrupts, cpu) = IRQ_WORK_INIT_HARD(do_nothing);

	requests->histories = vcalloc(MAX_TASKS, sizeof(*requests->histories));
	if (!requests->histories)
		return -ENOMEM;
	return cct_slots_init(&requests->tasks, MAX_TASKS) ?:
	       cct_pool_init(&requests->pool, nr, sizeof(struct cct_request)) ?:
	       cct_pool_init(&requests->copies, min_t(u32, nr, MAX_COPIES),
			     sizeof(struct cct_stack_copy));
}

void cct_requests_free(struct cct_requests *requests)
{
	unsigned int cpu;

	if (!requests->interrupts)
		return;
	for_each_possible_cpu(cpu)
		irq_work_sync(per_cpu_ptr(requests->interrupts, cpu));
	free_percpu(requests->interrupts);
	cct_pool_free(&requests->copies);
	cct_pool_free(&requests->pool);
	cct_slots_free(&requests->tasks);
	vfree(requests->histories);
}
