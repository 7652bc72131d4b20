/* SPDX-License-Identifier: GPL-2.0-only */
/* Going through the traced threads from outside, in the client's process context. */
#ifndef CCTRACE_EVENTS_SNAPSHOT_H
#define CCTRACE_EVENTS_SNAPSHOT_H

#include "events/targets.h"
#include "sample/sample.h"

typedef void (*cct_take_f)(struct task_struct *task, struct pt_regs *regs, void *arg);

/*
 * Calls @take under the guard, at a moment when @task stands still: held off its CPU,
 * with NULL, or interrupted at @regs. Returns false if it lives and was never caught.
 */
bool cct_catch_thread(struct task_struct *task, cct_take_f take, void *arg);

/* Each of these fails only if the caller is killed. */

/* Call it between threads, so that the walks which they defer find room. */
int cct_pace_visits(struct cct_requests *requests);

/* Calls @visit for each thread, and finishes the walks that this defers. */
int cct_visit_threads(const struct cct_targets *targets, struct cct_requests *requests,
		      void (*visit)(struct task_struct *task, void *arg), void *arg);

/* Builds their maps. */
int cct_map_targets(const struct cct_targets *targets, struct cct_sampler *sampler);

/* Samples each of them once, without stopping or waking it. */
int cct_snapshot(const struct cct_targets *targets, struct cct_sampler *sampler);

#endif /* CCTRACE_EVENTS_SNAPSHOT_H */
