/* SPDX-License-Identifier: GPL-2.0-only */
/* Which tasks a session traces. Targets are added before it starts. */
#ifndef CCTRACE_EVENTS_TARGETS_H
#define CCTRACE_EVENTS_TARGETS_H

#include <linux/sched.h>

struct cgroup;

/**
 * struct cct_targets - the union of the targets
 * @all: every task
 * @processes: a bit for each thread group id. Each fork sets or clears its
 *	child's, so an id that is used again needs no clearing up.
 * @after_exec: the same, for processes that are traced from their next exec on
 * @helpers: the same, for those that are treated like @client
 * @cgroup: the tasks in it and below it
 * @client: is not part of @all or @cgroup: its samples would make it more work
 */
struct cct_targets {
	bool all;
	unsigned long *processes;
	unsigned long *after_exec;
	unsigned long *helpers;
	struct cgroup *cgroup;
	pid_t client;
};

int cct_targets_alloc(struct cct_targets *targets);
void cct_targets_free(struct cct_targets *targets);

void cct_targets_add_all(struct cct_targets *targets);
/* @set is one of the three bitmaps. */
int cct_targets_add_process(unsigned long *set, pid_t nr);
int cct_targets_add_cgroup(struct cct_targets *targets, int fd);

void cct_targets_note_fork(struct cct_targets *targets, struct task_struct *parent,
			   struct task_struct *child);
void cct_targets_note_exec(struct cct_targets *targets, struct task_struct *task);

bool cct_in_cgroup(struct task_struct *task, struct cgroup *cgroup);

/* Any context. */
static inline bool cct_is_traced(const struct cct_targets *targets, struct task_struct *task)
{
	struct cgroup *cgroup = READ_ONCE(targets->cgroup);

	if (test_bit(task->tgid, targets->processes))
		return true;
	return (READ_ONCE(targets->all) || (cgroup && cct_in_cgroup(task, cgroup))) &&
	       task->tgid != targets->client && !test_bit(task->tgid, targets->helpers);
}

struct task_struct *cct_targets_next(const struct cct_targets *targets, int *cursor);

#endif /* CCTRACE_EVENTS_TARGETS_H */
