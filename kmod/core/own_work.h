/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The tasks that are running a request, for any session. What they do and how
 * long they wait is cctrace's doing, and is not charged to their program.
 */
#ifndef CCTRACE_CORE_OWN_WORK_H
#define CCTRACE_CORE_OWN_WORK_H

#include <linux/sched.h>

#include "core/slots.h"

extern struct cct_slots cct_own_workers;
extern atomic_t cct_nr_own_workers;

int cct_own_work_init(void);
void cct_own_work_exit(void);

/* Returns a ticket for cct_own_work_end(). Neither sleeps. */
int cct_own_work_begin(void);
void cct_own_work_end(int ticket);

static inline bool cct_in_own_work(const struct task_struct *task)
{
	return unlikely(atomic_read(&cct_nr_own_workers)) &&
	       cct_slots_find(&cct_own_workers, (unsigned long)task) >= 0;
}

#endif /* CCTRACE_CORE_OWN_WORK_H */
