// SPDX-License-Identifier: GPL-2.0-only
#include <linux/cgroup.h>
#include <linux/cred.h>
#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>
#include <linux/vmalloc.h>

#include "events/targets.h"
#include "filter/filter.h"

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

int cct_targets_add_thread(struct cct_targets *targets, pid_t nr)
{
	struct task_struct *task;

	rcu_read_lock();
	task = pid_task(find_vpid(nr), PIDTYPE_PID);
	if (task)
		set_bit(task->pid, targets->threads);
	rcu_read_unlock();
	return task ? 0 : -ESRCH;
}

int cct_targets_require_user(struct cct_targets *targets, uid_t uid)
{
	kuid_t user = make_kuid(current_user_ns(), uid);

	if (targets->has_user || !uid_valid(user))
		return -EINVAL;
	targets->user = user;
	WRITE_ONCE(targets->has_user, true);
	WRITE_ONCE(targets->changeable, true);
	return 0;
}

int cct_targets_allow_comm(struct cct_targets *targets, const char *glob)
{
	if (targets->nr_comms == CCTRACE_LIMIT_COMMS)
		return -E2BIG;
	strscpy(targets->comms[targets->nr_comms], glob, sizeof(targets->comms[0]));
	WRITE_ONCE(targets->nr_comms, targets->nr_comms + 1);
	WRITE_ONCE(targets->changeable, true);
	return 0;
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
	WRITE_ONCE(targets->changeable, true);
	return 0;
}

static bool in_cgroup(struct task_struct *task, struct cgroup *cgroup)
{
	return cgroup && task_under_cgroup_hierarchy(task, cgroup);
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

static bool in_cgroup(struct task_struct *task, struct cgroup *cgroup)
{
	return false;
}

static void put_cgroup(struct cgroup *cgroup)
{
}

#endif /* CONFIG_CGROUPS */

static bool has_comm(const struct cct_targets *targets, const struct task_struct *task)
{
	u32 i;

	for (i = 0; i < READ_ONCE(targets->nr_comms); i++)
		if (cct_glob_matches(targets->comms[i], task->comm, sizeof(task->comm)))
			return true;
	return false;
}

static bool meets_conditions(const struct cct_targets *targets, struct task_struct *task)
{
	if (READ_ONCE(targets->has_user) && !uid_eq(__task_cred(task)->euid, targets->user))
		return false;
	return !READ_ONCE(targets->nr_comms) || has_comm(targets, task) ||
	       (!thread_group_leader(task) && pid_alive(task) &&
		has_comm(targets, READ_ONCE(task->group_leader)));
}

bool cct_is_traced_for_now(const struct cct_targets *targets, struct task_struct *task)
{
	bool all = READ_ONCE(targets->all), traced;

	/* The idle task's events can come while RCU is not watching. */
	if (!task->pid)
		return all && !READ_ONCE(targets->has_user) && !READ_ONCE(targets->nr_comms);

	rcu_read_lock();
	traced = cct_is_named(targets, task) ||
		 ((all || in_cgroup(task, READ_ONCE(targets->cgroup))) && !cct_is_ours(targets, task));
	traced = traced && meets_conditions(targets, task);
	rcu_read_unlock();
	return traced;
}

/* The test keeps the bitmap's cache lines shared when nothing changes. */
static void update_bit(unsigned long *bitmap, pid_t id, bool value)
{
	if (test_bit(id, bitmap) != value)
		assign_bit(id, bitmap, value);
}

void cct_targets_note_fork(struct cct_targets *targets, struct task_struct *parent,
			   struct task_struct *child)
{
	update_bit(targets->threads, child->pid, false);
	if (child->tgid == parent->tgid)
		return;
	update_bit(targets->processes, child->tgid, test_bit(parent->tgid, targets->processes));
	update_bit(targets->helpers, child->tgid, test_bit(parent->tgid, targets->helpers));
	update_bit(targets->after_exec, child->tgid, false);
}

void cct_targets_note_exec(struct cct_targets *targets, struct task_struct *task, pid_t old_pid)
{
	/* A thread that execs takes its process's id. */
	update_bit(targets->threads, task->pid, test_bit(old_pid, targets->threads));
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
	targets->threads = vzalloc(BITMAP_BYTES);
	return targets->processes && targets->after_exec && targets->helpers && targets->threads ?
	       0 : -ENOMEM;
}

void cct_targets_free(struct cct_targets *targets)
{
	put_cgroup(targets->cgroup);
	vfree(targets->threads);
	vfree(targets->helpers);
	vfree(targets->after_exec);
	vfree(targets->processes);
}
