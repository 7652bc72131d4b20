// SPDX-License-Identifier: GPL-2.0-only
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/smp.h>

#include "compat/symbols.h"
#include "defer/flush.h"
#include "events/snapshot.h"

/* A thread can leave its CPU each time that we come for it, but not for long. */
#define MAX_ATTEMPTS	1000

struct catch {
	struct task_struct *task;
	cct_take_f take;
	void *arg;
	bool done;
};

int cct_pace_visits(struct cct_requests *requests)
{
	const struct cct_pool *pool = &requests->pool;

	if (fatal_signal_pending(current))
		return -EINTR;
	return bitmap_weight(pool->taken, pool->nr) > pool->nr / 2 ? cct_requests_flush(requests) : 0;
}

int cct_visit_threads(const struct cct_targets *targets, struct cct_requests *requests,
		      void (*visit)(struct task_struct *task, void *arg), void *arg)
{
	struct task_struct *task;
	int cursor = 0, err = 0;

	while (!err && (task = cct_targets_next(targets, &cursor))) {
		visit(task, arg);
		put_task_struct(task);
		err = cct_pace_visits(requests);
	}
	return err ?: cct_requests_flush(requests);
}

/* A failure only leaves the map to the first walk that needs it. */
static void map_thread(struct task_struct *task, void *maps)
{
	struct mm_struct *mm = get_task_mm(task);
	struct cct_map *map;

	if (!mm)
		return;
	/* A map would let the old registers meet the new address space. */
	map = task->in_execve ? NULL : cct_map_get(maps, mm);
	if (!IS_ERR_OR_NULL(map))
		cct_map_update(maps, map, task);
	mmput_async(mm);
}

int cct_map_targets(const struct cct_targets *targets, struct cct_sampler *sampler)
{
	return cct_visit_threads(targets, sampler->requests, map_thread, sampler->walker->maps);
}

static void caught(struct catch *catch, struct pt_regs *regs)
{
	unsigned long flags;

	if (!cct_guard_enter(&flags))
		return;
	catch->take(catch->task, regs, catch->arg);
	cct_guard_leave(flags);
	catch->done = true;
}

static int catch_if_waiting(struct task_struct *task, void *arg)
{
	struct catch *catch = arg;

	/* A dead task's kernel stack may be gone. */
	if (READ_ONCE(task->__state) & TASK_DEAD)
		catch->done = true;
	else if (!task->on_cpu)
		caught(catch, NULL);
	return 0;
}

static void catch_if_running(void *arg)
{
	struct catch *catch = arg;
	struct pt_regs *regs;

	if (current != catch->task)
		return;
	regs = cct_interrupted_regs();
	if (regs)
		caught(catch, regs);
}

bool cct_catch_thread(struct task_struct *task, cct_take_f take, void *arg)
{
	struct catch catch = { task, take, arg };
	int attempt;

	if (task == current)
		caught(&catch, task_pt_regs(task));

	for (attempt = 0; !catch.done && attempt < MAX_ATTEMPTS; attempt++) {
		cct_hold_task(task, catch_if_waiting, &catch);
		if (!catch.done)
			smp_call_function_single(task_cpu(task), catch_if_running, &catch, true);
		cond_resched();
	}
	return catch.done;
}

static void take_snapshot(struct task_struct *task, struct pt_regs *regs, void *arg)
{
	const struct cct_trigger trigger = {
		.task = task,
		.regs = regs,
		.type = CCTRACE_RECORD_SNAPSHOT,
		.time = cct_now(),
		.value = regs ? 'R' : task_state_to_char(task),
	};
	struct cct_sampler *sampler = arg;

	cct_count_event(sampler->core, cct_write_sample(sampler, &trigger));
}

static void snapshot_thread(struct task_struct *task, void *arg)
{
	struct cct_sampler *sampler = arg;

	if (!cct_catch_thread(task, take_snapshot, sampler))
		cct_count_event(sampler->core, CCTRACE_COUNT_LOST_UNTRACKED);
}

int cct_snapshot(const struct cct_targets *targets, struct cct_sampler *sampler)
{
	return cct_visit_threads(targets, sampler->requests, snapshot_thread, sampler);
}
