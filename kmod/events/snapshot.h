/* SPDX-License-Identifier: GPL-2.0-only */
/* Going through the traced threads from outside, in the client's process context. */
#ifndef CCTRACE_EVENTS_SNAPSHOT_H
#define CCTRACE_EVENTS_SNAPSHOT_H

#include "events/targets.h"
#include "sample/sample.h"

/* Each of these fails only if the caller is killed. */

/* Calls @visit for each thread, and finishes the walks that this defers. */
int cct_visit_threads(const struct cct_targets *targets, struct cct_requests *requests,
		      void (*visit)(struct task_struct *task, void *arg), void *arg);

/* Builds their maps. */
int cct_map_targets(const struct cct_targets *targets, struct cct_sampler *sampler);

/* Samples each of them once, without stopping or waking it. */
int cct_snapshot(const struct cct_targets *targets, struct cct_sampler *sampler);

#endif /* CCTRACE_EVENTS_SNAPSHOT_H */
