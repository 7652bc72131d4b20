// SPDX-License-Identifier: GPL-2.0-only
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/smp.h>

#include "compat/symbols.h"
#include "defer/flush.h"
#include "events/snapshot.h"

/* A thread can leave its CPU each time that we come for it, but not for long. */
#define MAX_ATTEMPTS	1000

struct thread_snapshot {
	struct cct_sampler *sampler;
	struct task_struct *task;
	bool taken;
};

int cct_visit_threads(const struct cct_targets *targets, struct cct_requests *requests,
		      void (*visit)(struct task_struct *task, void *arg), void *arg)
{
	const struct cct_pool *pool = &requests->pool;
	struct task_struct *task;
	int cursor = 0, err = 0;

	while (!err && (task = cct_targets_next(targets, &cursor))) {
		visit(task, arg);
		put_task_struct(task);
		if (fatal_signal_pending(current))
			err = -EINTR;
		else if (bitmap_weight(pool->taken, pool->nr) > pool->nr / 2)
			err = cct_requests_flush(requests);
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

static void take(struct thread_snapshot *snapshot, struct pt_regs *regs)
{
	const struct cct_trigger trigger = {
		.task = snapshot->task,
		.regs = regs,
		.type = CCTRACE_RECORD_SNAPSHOT,
		.time = cct_now(),
		.value = regs ? 'R' : task_state_to_char(snapshot->task),
	};
	struct cct_sampler *sampler = snapshot->sampler;
	unsigned long flags;

	if (!cct_guard_enter(&flags))
		return;
	cct_count_event(sampler->core, cct_write_sample(sampler, &trigger));
	cct_guard_leave(flags);
	snapshot->taken = true;
}

static int take_if_waiting(struct task_struct *task, void *arg)
{
	struct thread_snapshot *snapshot = arg;

	/* A dead task's kernel stack may be gone. */
	if (READ_ONCE(task->__state) & TASK_DEAD)
		snapshot->taken = true;
	else if (!task->on_cpu)
		take(snapshot, NULL);
	return 0;
}

static void take_if_running(void *arg)
{
	struct thread_snapshot *snapshot = arg;
	struct pt_regs *regs;

	if (current != snapshot->task)
		return;
	regs = cct_interrupted_regs();
	if (regs)
		take(snapshot, regs);
}

static void snapshot_thread(struct task_struct *task, void *sampler)
{
	struct thread_snapshot snapshot = { sampler, task };
	int attempt;

	if (task == current)
		take(&snapshot, task_pt_regs(task));

	for (attempt = 0; !snapshot.taken && attempt < MAX_ATTEMPTS; attempt++) {
		cct_hold_task(task, take_if_waiting, &snapshot);
		if (!snapshot.taken)
			smp_call_function_single(task_cpu(task), take_if_running, &snapshot, true);
		cond_resched();
	}
	if (!snapshot.taken)
		cct_count_event(snapshot.sampler->core, CCTRACE_COUNT_LOST_UNTRACKED);
}

int cct_snapshot(const struct cct_targets *targets, struct cct_sampler *sampler)
{
	return cct_visit_threads(targets, sampler->requests, snapshot_thread, sampler);
}
