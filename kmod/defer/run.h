/* SPDX-License-Identifier: GPL-2.0-only */
/* The task-work of a request, which its task runs before it returns to user space. */
#ifndef CCTRACE_DEFER_RUN_H
#define CCTRACE_DEFER_RUN_H

#include <linux/types.h>

void cct_run_walk(struct callback_head *work);
void cct_run_update(struct callback_head *work);

#endif /* CCTRACE_DEFER_RUN_H */
