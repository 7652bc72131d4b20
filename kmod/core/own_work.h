/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The tasks that are running a request, for any session. What they do and how
 * long they wait is cctrace's doing, and is not charged to their program.
 */
#ifndef CCTRACE_CORE_OWN_WORK_H
#define CCTRACE_CORE_OWN_WORK_H

#include <linux/sched.h>

#include "core/slots.h"

#define CCT_OWN_HINT_BITS	10

extern struct cct_slots cct_own_workers;
/* How many of them have each hash. Nearly every event need read no more than this. */
extern atomic_t cct_own_hints[1 << CCT_OWN_HINT_BITS];

static inline atomic_t *cct_own_hint(const struct task_struct *task)
{
	return &cct_own_hints[hash_ptr(task, CCT_OWN_HINT_BITS)];
}

int cct_own_work_init(void);
void cct_own_work_exit(void);

/* Returns a ticket for cct_own_work_end(). Neither sleeps. */
int cct_own_work_begin(void);
void cct_own_work_end(int ticket);

static inline bool cct_in_own_work(const struct task_struct *task)
{
	return unlikely(atomic_read(cct_own_hint(task))) &&
	       cct_slots_find(&cct_own_workers, (unsigned long)task) >= 0;
}

#endif /* CCTRACE_CORE_OWN_WORK_H */
