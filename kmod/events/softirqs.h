/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Whose work a softirq is. A thread that sends to a loopback socket runs the
 * receiving side itself, as it enables bottom halves. But what an interrupt has
 * raised meanwhile runs there too, so the context alone does not tell.
 */
#ifndef CCTRACE_EVENTS_SOFTIRQS_H
#define CCTRACE_EVENTS_SOFTIRQS_H

#include <linux/interrupt.h>

/**
 * struct cct_softirqs - one CPU's softirqs
 * @raisers: for each that is pending, the one task that raised it, or else an error
 * @owner: the same for the one that runs now
 *
 * The tasks are only ever compared with current, so they need no reference.
 */
struct cct_softirqs {
	struct task_struct *raisers[NR_SOFTIRQS];
	struct task_struct *owner;
};

/* Whether current runs for itself, or for a softirq that it alone has raised. */
static inline bool cct_acts_for_current(struct cct_softirqs __percpu *softirqs)
{
	return in_task() || (!in_hardirq() && !in_nmi() && this_cpu_read(softirqs->owner) == current);
}

/* Interrupts are off. */
static inline void cct_softirq_raised(struct cct_softirqs __percpu *softirqs, unsigned int nr)
{
	struct task_struct **raiser = &this_cpu_ptr(softirqs)->raisers[nr];
	bool alone = cct_acts_for_current(softirqs) && (!*raiser || *raiser == current);

	*raiser = alone ? current : ERR_PTR(-ESRCH);
}

static inline void cct_softirq_entered(struct cct_softirqs __percpu *softirqs, unsigned int nr)
{
	this_cpu_write(softirqs->owner, this_cpu_xchg(softirqs->raisers[nr], NULL));
}

#endif /* CCTRACE_EVENTS_SOFTIRQS_H */
