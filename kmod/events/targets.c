// SPDX-License-Identifier: GPL-2.0-only
#include <linux/cgroup.h>
#include <linux/pid_namespace.h>
#include <linux/sched/task.h>
#include <linux/vmalloc.h>

#include "events/targets.h"

#define BITMAP_BYTES	(BITS_TO_LONGS(PID_MAX_LIMIT) * sizeof(long))

void cct_targets_add_all(struct cct_targets *targets)
{
	WRITE_ONCE(targets->all, true);
}

/* @nr is in the caller's namespace, and may be that of any thread. */
int cct_targets_add_process(unsigned long *set, pid_t nr)
{
	struct task_struct *task;

	rcu_read_lock();
	task = pid_task(find_vpid(nr), PIDTYPE_PID);
	if (task)
		set_bit(task->tgid, set);
	rcu_read_unlock();
	return task ? 0 : -ESRCH;
}

#ifdef CONFIG_CGROUPS

int cct_targets_add_cgroup(struct cct_targets *targets, int fd)
{
	struct cgroup *cgroup;

	if (targets->cgroup)
		return -EEXIST;
	cgroup = cgroup_get_from_fd(fd);
	if (IS_ERR(cgroup))
		return PTR_ERR(cgroup);
	WRITE_ONCE(targets->cgroup, cgroup);
	return 0;
}

bool cct_in_cgroup(struct task_struct *task, struct cgroup *cgroup)
{
	bool inside;

	/* The idle task's events can come while RCU is not watching. */
	if (!task->pid)
		return false;
	rcu_read_lock();
	inside = task_under_cgroup_hierarchy(task, cgroup);
	rcu_read_unlock();
	return inside;
}

static void put_cgroup(struct cgroup *cgroup)
{
	if (cgroup)
		cgroup_put(cgroup);
}

#else /* !CONFIG_CGROUPS */

int cct_targets_add_cgroup(struct cct_targets *targets, int fd)
{
	return -EOPNOTSUPP;
}

bool cct_in_cgroup(struct task_struct *task, struct cgroup *cgroup)
{
	return false;
}

static void put_cgroup(struct cgroup *cgroup)
{
}

#endif /* CONFIG_CGROUPS */

/* The test keeps the bitmap's cache lines shared when nothing changes. */
static void update_bit(unsigned long *bitmap, pid_t tgid, bool value)
{
	if (test_bit(tgid, bitmap) != value)
		assign_bit(tgid, bitmap, value);
}

void cct_targets_note_fork(struct cct_targets *targets, struct task_struct *parent,
			   struct task_struct *child)
{
	if (child->tgid == parent->tgid)
		return;
	update_bit(targets->processes, child->tgid, test_bit(parent->tgid, targets->processes));
	update_bit(targets->helpers, child->tgid, test_bit(parent->tgid, targets->helpers));
	update_bit(targets->after_exec, child->tgid, false);
}

void cct_targets_note_exec(struct cct_targets *targets, struct task_struct *task)
{
	if (test_bit(task->tgid, targets->after_exec))
		set_bit(task->tgid, targets->processes);
}

/**
 * cct_targets_next() - go through the traced threads
 * @targets: the targets
 * @cursor: starts at 0
 *
 * Return: a reference to the next thread, or NULL.
 */
struct task_struct *cct_targets_next(const struct cct_targets *targets, int *cursor)
{
	struct task_struct *task;
	struct pid *pid;

	do {
		cond_resched();
		rcu_read_lock();
		pid = find_ge_pid(*cursor, &init_pid_ns);
		*cursor = pid_nr(pid) + 1;
		task = pid_task(pid, PIDTYPE_PID);
		task = task && cct_is_traced(targets, task) ? get_task_struct(task) : NULL;
		rcu_read_unlock();
	} while (pid && !task);
	return task;
}

int cct_targets_alloc(struct cct_targets *targets)
{
	targets->processes = vzalloc(BITMAP_BYTES);
	targets->after_exec = vzalloc(BITMAP_BYTES);
	targets->helpers = vzalloc(BITMAP_BYTES);
	return targets->processes && targets->after_exec && targets->helpers ? 0 : -ENOMEM;
}

void cct_targets_free(struct cct_targets *targets)
{
	put_cgroup(targets->cgroup);
	vfree(targets->helpers);
	vfree(targets->after_exec);
	vfree(targets->processes);
}
