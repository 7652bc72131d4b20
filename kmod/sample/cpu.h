/* SPDX-License-Identifier: GPL-2.0-only */
/* What a session keeps for each CPU, and the guard that protects it. */
#ifndef CCTRACE_SAMPLE_CPU_H
#define CCTRACE_SAMPLE_CPU_H

#include <linux/irqflags.h>
#include <linux/percpu.h>
#include <linux/timekeeping.h>

#include "sample/names.h"
#include "sample/ring.h"
#include "unwind/kernel_stepper.h"
#include "unwind/user_walk.h"

struct cct_session;

/* @frames has room for a kernel chain and a user chain of the greatest length. */
struct cct_scratch {
	struct cct_rule_cache rules;
	struct cct_step_cache steps;
	struct cct_names names;
	u64 frames[];
};

/**
 * struct cct_cpu - one CPU's share of a session
 * @session: the session
 * @scratch: NULL if the CPU was absent when the session was configured
 * @ring: likewise, not allocated then
 * @interrupt: does nothing but interrupt this CPU
 * @count: by enum cctrace_counter
 */
struct cct_cpu {
	struct cct_session *session;
	struct cct_scratch *scratch;
	struct cct_ring ring;
	struct irq_work interrupt;
	u64 count[CCTRACE_NR_COUNTERS];
};

int cct_cpus_alloc(struct cct_session *session);
void cct_cpus_free(struct cct_session *session);
void cct_cpus_sum(struct cct_session *session, u64 counters[CCTRACE_NR_COUNTERS]);

DECLARE_PER_CPU(bool, cct_guard_held);

/**
 * cct_guard_enter() - become this CPU's only handler, among all sessions
 * @flags: for cct_guard_leave()
 *
 * With interrupts off, only an NMI or an event that the handler itself raises
 * can get here again. Turning those away leaves rings and caches one writer.
 *
 * Return: false in such a nested call, which must not call cct_guard_leave().
 */
static __always_inline bool cct_guard_enter(unsigned long *flags)
{
	local_irq_save(*flags);
	if (unlikely(__this_cpu_read(cct_guard_held))) {
		local_irq_restore(*flags);
		return false;
	}
	__this_cpu_write(cct_guard_held, true);
	barrier();
	return true;
}

static __always_inline void cct_guard_leave(unsigned long flags)
{
	barrier();
	__this_cpu_write(cct_guard_held, false);
	local_irq_restore(flags);
}

static inline void cct_assert_guarded(void)
{
	lockdep_assert(__this_cpu_read(cct_guard_held));
}

static inline u64 cct_now(void)
{
	return ktime_get_mono_fast_ns();
}

#endif /* CCTRACE_SAMPLE_CPU_H */
