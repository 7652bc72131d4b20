/* SPDX-License-Identifier: GPL-2.0-only */
/* The guard gives everything that a session keeps for a CPU a single writer. */
#ifndef CCTRACE_CORE_GUARD_H
#define CCTRACE_CORE_GUARD_H

#include <linux/irqflags.h>
#include <linux/percpu.h>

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

#endif /* CCTRACE_CORE_GUARD_H */
