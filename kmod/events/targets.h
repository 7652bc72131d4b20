/* SPDX-License-Identifier: GPL-2.0-only */
/* Which tasks a session traces. Targets are added before it starts. */
#ifndef CCTRACE_EVENTS_TARGETS_H
#define CCTRACE_EVENTS_TARGETS_H

#include <linux/sched.h>
#include <linux/uidgid.h>
#include <uapi/cctrace.h>

struct cgroup;

/**
 * struct cct_targets - the union of the targets, and the conditions that narrow it
 * @all: every task
 * @processes: a bit for each thread group id. Each fork sets or clears its
 *	child's, so an id that is used again needs no clearing up.
 * @after_exec: the same, for processes that are traced from their next exec on
 * @helpers: the same, for those that are treated like @client
 * @threads: a bit for each thread id
 * @cgroup: the tasks in it and below it
 * @changeable: there is a cgroup or a condition, so a task can come and go
 * @has_user: a task must have @user as its effective id
 * @user: see above
 * @nr_comms: unless this is zero, a task or its process must be named like one of @comms
 * @comms: globs
 * @client: is not part of @all or @cgroup: its samples would make it more work
 */
struct cct_targets {
	bool all;
	unsigned long *processes;
	unsigned long *after_exec;
	unsigned long *helpers;
	unsigned long *threads;
	struct cgroup *cgroup;
	bool changeable;
	bool has_user;
	kuid_t user;
	u32 nr_comms;
	char comms[CCTRACE_LIMIT_COMMS][CCTRACE_LIMIT_COMM_GLOB + 1];
	pid_t client;
};

int cct_targets_alloc(struct cct_targets *targets);
void cct_targets_free(struct cct_targets *targets);

void cct_targets_add_all(struct cct_targets *targets);
/* @set is one of the bitmaps of processes. */
int cct_targets_add_process(unsigned long *set, pid_t nr);
int cct_targets_add_thread(struct cct_targets *targets, pid_t nr);
int cct_targets_add_cgroup(struct cct_targets *targets, int fd);
int cct_targets_require_user(struct cct_targets *targets, uid_t uid);
int cct_targets_allow_comm(struct cct_targets *targets, const char *glob);

void cct_targets_note_fork(struct cct_targets *targets, struct task_struct *parent,
			   struct task_struct *child);
void cct_targets_note_exec(struct cct_targets *targets, struct task_struct *task, pid_t old_pid);

bool cct_is_traced_for_now(const struct cct_targets *targets, struct task_struct *task);

static inline bool cct_is_named(const struct cct_targets *targets, struct task_struct *task)
{
	return test_bit(task->tgid, targets->processes) || test_bit(task->pid, targets->threads);
}

static inline bool cct_is_ours(const struct cct_targets *targets, struct task_struct *task)
{
	return task->tgid == targets->client || test_bit(task->tgid, targets->helpers);
}

/* Any context. */
static inline bool cct_is_traced(const struct cct_targets *targets, struct task_struct *task)
{
	if (unlikely(READ_ONCE(targets->changeable)))
		return cct_is_traced_for_now(targets, task);
	return cct_is_named(targets, task) || (READ_ONCE(targets->all) && !cct_is_ours(targets, task));
}

static inline bool cct_traces_everything(const struct cct_targets *targets)
{
	return targets->all && !targets->changeable;
}

struct task_struct *cct_targets_next(const struct cct_targets *targets, int *cursor);

#endif /* CCTRACE_EVENTS_TARGETS_H */
