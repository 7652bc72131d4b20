// SPDX-License-Identifier: GPL-2.0-only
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
 * @work: with its function set
 *
 * A sleeping task is not woken.
 *
 * Context: Any.
 */
void cct_task_work_add(struct task_struct *task, struct callback_head *work)
{
	struct callback_head *first = READ_ONCE(task->task_works);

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
