// SPDX-License-Identifier: GPL-2.0-only
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/smp.h>

#include "compat/symbols.h"
#include "events/snapshot.h"
#include "sample/sample.h"
#include "sample/settle.h"
#include "unwind/kernel_walk.h"

/* A thread can leave its CPU each time that we come for it, but not for long. */
#define MAX_ATTEMPTS	1000

struct shot {
	struct cct_session *session;
	struct task_struct *task;
	bool taken;
};

int cct_visit_threads(struct cct_session *session,
		      void (*visit)(struct cct_session *session, struct task_struct *task))
{
	const struct cct_pool *pool = &session->requests.pool;
	struct task_struct *task;
	int cursor = 0, err = 0;

	while (!err && (task = cct_targets_next(&session->targets, &cursor))) {
		visit(session, task);
		put_task_struct(task);
		if (fatal_signal_pending(current))
			err = -EINTR;
		else if (bitmap_weight(pool->taken, pool->nr) > pool->nr / 2)
			err = cct_requests_settle(session);
	}
	return err ?: cct_requests_settle(session);
}

/* A failure only leaves the map to the first walk that needs it. */
static void map_thread(struct cct_session *session, struct task_struct *task)
{
	struct mm_struct *mm = get_task_mm(task);

	if (!mm)
		return;
	/* A map would let the old registers meet the new address space. */
	if (!task->in_execve)
		cct_map_put(cct_map_get(session, task, mm));
	mmput(mm);
}

int cct_map_targets(struct cct_session *session)
{
	return cct_visit_threads(session, map_thread);
}

static void take(struct shot *shot, struct pt_regs *regs)
{
	const struct cct_trigger trigger = {
		.task = shot->task,
		.regs = regs,
		.type = CCTRACE_RECORD_SNAPSHOT,
		.time = cct_now(),
		.value = regs ? 'R' : task_state_to_char(shot->task),
	};
	unsigned long flags;

	if (!cct_guard_enter(&flags))
		return;
	cct_count_event(shot->session, cct_write_sample(shot->session, &trigger));
	cct_guard_leave(flags);
	shot->taken = true;
}

static int take_if_waiting(struct task_struct *task, void *arg)
{
	struct shot *shot = arg;

	/* A dead task's kernel stack may be gone. */
	if (READ_ONCE(task->__state) & TASK_DEAD)
		shot->taken = true;
	else if (!task->on_cpu)
		take(shot, NULL);
	return 0;
}

static void take_if_running(void *arg)
{
	struct shot *shot = arg;
	struct pt_regs *regs;

	if (current != shot->task)
		return;
	regs = cct_interrupted_regs();
	if (regs)
		take(shot, regs);
}

static void snapshot_thread(struct cct_session *session, struct task_struct *task)
{
	struct shot shot = { session, task };
	int attempt;

	if (task == current)
		take(&shot, task_pt_regs(task));

	for (attempt = 0; !shot.taken && attempt < MAX_ATTEMPTS; attempt++) {
		cct_hold_task(task, take_if_waiting, &shot);
		if (!shot.taken)
			smp_call_function_single(task_cpu(task), take_if_running, &shot, true);
		cond_resched();
	}
	if (!shot.taken)
		cct_count_event(session, CCTRACE_COUNT_LOST_UNTRACKED);
}

int cct_snapshot(struct cct_session *session)
{
	return cct_visit_threads(session, snapshot_thread);
}
