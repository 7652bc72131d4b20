/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Task-work for a module. No kernel exports the way to cancel it, and only some
 * the way to add it, so this works on the kernel's list itself.
 */
#ifndef CCTRACE_COMPAT_TASK_WORK_H
#define CCTRACE_COMPAT_TASK_WORK_H

#include <linux/sched.h>

int cct_task_work_check(void);

bool cct_task_work_is_open(struct task_struct *task);
void cct_task_work_add(struct task_struct *task, struct callback_head *work);
bool cct_task_work_cancel(struct task_struct *task, struct callback_head *work,
			  bool (*confirm)(void *arg), void *arg);

#endif /* CCTRACE_COMPAT_TASK_WORK_H */
