// SPDX-License-Identifier: GPL-2.0-only
#include "core/own_work.h"

/* A task that finds no room goes unmarked: its events are recorded like any other. */
#define MAX_WORKERS	8192

struct cct_slots cct_own_workers __read_mostly;
atomic_t cct_own_hints[1 << CCT_OWN_HINT_BITS] __cacheline_aligned;

int cct_own_work_begin(void)
{
	atomic_inc(cct_own_hint(current));
	return cct_slots_add(&cct_own_workers, (unsigned long)current);
}

void cct_own_work_end(int ticket)
{
	if (ticket >= 0)
		cct_slots_remove(&cct_own_workers, ticket);
	atomic_dec(cct_own_hint(current));
}

int __init cct_own_work_init(void)
{
	return cct_slots_init(&cct_own_workers, MAX_WORKERS);
}

void cct_own_work_exit(void)
{
	cct_slots_free(&cct_own_workers);
}
