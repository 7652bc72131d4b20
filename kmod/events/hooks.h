/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The probes that follow processes, address spaces and the scheduler. Each
 * session attaches its own, so without a session nothing is attached.
 */
#ifndef CCTRACE_EVENTS_HOOKS_H
#define CCTRACE_EVENTS_HOOKS_H

#include <linux/ftrace.h>

#include "events/offcpu.h"

/**
 * struct cct_hooks - a session's probes
 * @core: the session
 * @targets: are told of forks and execs
 * @maps: are told of changes to address spaces
 * @requests: update maps
 * @offcpu: is told of switches and wake-ups
 * @tracepoints: has a bit for each that is attached
 * @mappings: follows changes to address spaces
 * @mappings_attached: whether it does
 * @tester: the id of the thread that attached them
 * @own_mappings: how often @mappings has fired for that thread. With link-time
 *	optimization a hooked function can exist, and yet be inlined in its callers.
 */
struct cct_hooks {
	struct cct_core *core;
	struct cct_targets *targets;
	struct cct_maps *maps;
	struct cct_requests *requests;
	struct cct_offcpu *offcpu;
	unsigned long tracepoints;
	struct ftrace_ops mappings;
	bool mappings_attached;
	pid_t tester;
	u32 own_mappings;
};

int cct_hooks_init(void);
int cct_hooks_attach(struct cct_hooks *hooks);

/* On return no hook is running. */
void cct_hooks_detach(struct cct_hooks *hooks);

#endif /* CCTRACE_EVENTS_HOOKS_H */
