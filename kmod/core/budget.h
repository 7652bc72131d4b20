/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * How much of its time a CPU may spend on samples. Work that may take a quarter
 * of the time is paid off after four times its length, and a CPU that owes more
 * than a second takes no sample.
 */
#ifndef CCTRACE_CORE_BUDGET_H
#define CCTRACE_CORE_BUDGET_H

#include <linux/time64.h>

/* Timers and counters also fire when the program gets nowhere, so they have less. */
enum { CCT_ALL_EVENTS, CCT_PERIODIC_EVENTS, CCT_NR_BUDGETS };

#define CCT_BUDGET_SHIFT	8

/* One CPU's, for the holder of its guard. */
struct cct_budget {
	u64 paid_off[CCT_NR_BUDGETS];
};

static inline u32 cct_budget_rate(u32 percent)
{
	return (100 << CCT_BUDGET_SHIFT) / percent;
}

static inline bool cct_budget_allows(const struct cct_budget *budget, bool periodic, u64 now)
{
	return budget->paid_off[CCT_ALL_EVENTS] < now + NSEC_PER_SEC &&
	       (!periodic || budget->paid_off[CCT_PERIODIC_EVENTS] < now + NSEC_PER_SEC);
}

static inline void cct_budget_spend(struct cct_budget *budget, const u32 *rates, bool periodic,
				    u64 began, u64 spent)
{
	unsigned int i;

	for (i = 0; i <= periodic; i++)
		budget->paid_off[i] = max(budget->paid_off[i], began) +
				      (spent * rates[i] >> CCT_BUDGET_SHIFT);
}

#endif /* CCTRACE_CORE_BUDGET_H */
