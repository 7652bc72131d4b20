/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Task-work for a module. Upstream exports neither half, and task_work_add()
 * is not safe in every context that a sample can be taken in.
 */
#ifndef CCTRACE_COMPAT_TASK_WORK_H
#define CCTRACE_COMPAT_TASK_WORK_H

#include <linux/sched.h>

bool cct_task_work_is_open(struct task_struct *task);
void cct_task_work_add(struct task_struct *task, struct callback_head *work);
bool cct_task_work_cancel(struct task_struct *task, struct callback_head *work,
			  bool (*confirm)(void *arg), void *arg);

#endif /* CCTRACE_COMPAT_TASK_WORK_H */
