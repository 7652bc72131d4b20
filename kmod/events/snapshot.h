/* SPDX-License-Identifier: GPL-2.0-only */
/* Going through the traced threads from outside, in the client's process context. */
#ifndef CCTRACE_EVENTS_SNAPSHOT_H
#define CCTRACE_EVENTS_SNAPSHOT_H

struct cct_session;
struct task_struct;

/* Each of these fails only if the caller is killed. */

/* Calls @visit for each thread, and finishes the walks that this defers. */
int cct_visit_threads(struct cct_session *session,
		      void (*visit)(struct cct_session *session, struct task_struct *task));

/* Builds their maps. */
int cct_map_targets(struct cct_session *session);

/* Samples each of them once, without stopping or waking it. */
int cct_snapshot(struct cct_session *session);

#endif /* CCTRACE_EVENTS_SNAPSHOT_H */
