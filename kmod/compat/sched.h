/* SPDX-License-Identifier: GPL-2.0-only */
/* Differences between kernels: tasks. */
#ifndef CCTRACE_COMPAT_SCHED_H
#define CCTRACE_COMPAT_SCHED_H

#include <linux/sched.h>

/* Without the flag, the only such workers are io_uring's, which have their own. */
#ifndef PF_USER_WORKER
#define PF_USER_WORKER	0
#endif

#endif /* CCTRACE_COMPAT_SCHED_H */
