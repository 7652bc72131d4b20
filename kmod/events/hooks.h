/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The probes that follow processes, address spaces and the scheduler. Each
 * session attaches its own, so without a session nothing is attached.
 */
#ifndef CCTRACE_EVENTS_HOOKS_H
#define CCTRACE_EVENTS_HOOKS_H

#include <linux/ftrace.h>

struct cct_session;

/* @tracepoints has a bit for each that is attached. */
struct cct_hooks {
	unsigned long tracepoints;
	struct ftrace_ops mappings;
	bool mappings_attached;
};

int cct_hooks_init(void);
int cct_hooks_attach(struct cct_session *session);

/* On return no hook is running. */
void cct_hooks_detach(struct cct_session *session);

#endif /* CCTRACE_EVENTS_HOOKS_H */
