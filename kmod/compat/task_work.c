// SPDX-License-Identifier: GPL-2.0-only
#include <linux/kthread.h>
#include <linux/sched/task.h>
#include <linux/task_work.h>
#include <linux/uaccess.h>

#include "compat/task_work.h"

/* A task closes its list itself, late in exit, with an entry that has no function. */
bool cct_task_work_is_open(struct task_struct *task)
{
	struct callback_head *first = READ_ONCE(task->task_works);
	void (*func)(struct callback_head *work);

	if (!first || !(task->flags & PF_EXITING))
		return true;
	/* An ordinary entry can be cancelled and freed under our eyes. */
	return !get_kernel_nofault(func, &first->func) && func;
}

/**
 * cct_task_work_add() - run @work before @task next returns to user space
 * @task: current, or a task that cannot get a CPU; its list was found open, and
 *	it has not run on since
 * @work: with its function set. Not in a slab, or KASAN would save a stack trace for it.
 *
 * A sleeping task is not woken.
 *
 * Context: Any.
 */
void cct_task_work_add(struct task_struct *task, struct callback_head *work)
{
	struct callback_head *first;

	if (__is_defined(CCT_HAVE_TASK_WORK_ADD)) {
		WARN_ON_ONCE(task_work_add(task, work, TWA_RESUME));
		return;
	}

	first = READ_ONCE(task->task_works);
	do {
		work->next = first;
	} while (!try_cmpxchg(&task->task_works, &first, work));

	set_tsk_thread_flag(task, TIF_NOTIFY_RESUME);
}

static struct callback_head **find_link(struct task_struct *task,
					struct callback_head *work)
{
	struct callback_head **link = &task->task_works, *entry;

	while ((entry = READ_ONCE(*link)) && entry != work)
		link = &entry->next;
	return entry ? link : NULL;
}

/**
 * cct_task_work_cancel() - take @work back before it runs
 * @task: whose list to search
 * @work: need not be on that list
 * @confirm: has the last word; @work cannot start to run while it is asked
 * @arg: for @confirm
 *
 * The task takes pi_lock between detaching its list and running it, so the
 * entries that we can reach stay valid. Only the head can change.
 *
 * Context: Process context.
 * Return: whether the caller now owns @work.
 */
bool cct_task_work_cancel(struct task_struct *task, struct callback_head *work,
			  bool (*confirm)(void *arg), void *arg)
{
	struct callback_head **link;
	bool cancelled = false;

	raw_spin_lock_irq(&task->pi_lock);
	while (!cancelled && (link = find_link(task, work)) && confirm(arg))
		cancelled = cmpxchg(link, work, work->next) == work;
	raw_spin_unlock_irq(&task->pi_lock);
	return cancelled;
}

struct trial {
	struct callback_head work;
	bool has_run;
};

static void __init run_trial(struct callback_head *work)
{
	container_of(work, struct trial, work)->has_run = true;
}

static bool __init always(void *unused)
{
	return true;
}

static int __init do_nothing(void *unused)
{
	return 0;
}

/**
 * cct_task_work_check() - see that this kernel's list works as we assume
 *
 * A new thread gets two pieces of work and loses one again. It runs the other as
 * it exits, and must leave its list closed.
 *
 * Return: 0, or an error that the module must not load with.
 */
int __init cct_task_work_check(void)
{
	static struct trial kept __initdata = { .work.func = run_trial };
	static struct trial cancelled __initdata = { .work.func = run_trial };
	struct task_struct *task = kthread_create(do_nothing, NULL, "cctrace-check");
	bool sound;

	if (IS_ERR(task))
		return PTR_ERR(task);
	get_task_struct(task);

	cct_task_work_add(task, &cancelled.work);
	cct_task_work_add(task, &kept.work);
	sound = test_tsk_thread_flag(task, TIF_NOTIFY_RESUME) &&
		cct_task_work_cancel(task, &cancelled.work, always, NULL);

	/* This returns early in the thread's exit, before the work runs. */
	kthread_stop(task);
	while (!READ_ONCE(task->exit_state))
		schedule_timeout_idle(1);
	/* The thread took tasklist_lock between its work and that state. */
	smp_rmb();
	sound &= kept.has_run && !cancelled.has_run && !cct_task_work_is_open(task);
	put_task_struct(task);

	if (!sound)
		pr_err("this kernel's task-work does not behave as expected\n");
	return sound ? 0 : -EOPNOTSUPP;
}
