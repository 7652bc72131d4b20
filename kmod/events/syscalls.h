/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The events of system calls, taken from the kernel's two tracepoints and not from
 * perf, which builds a record before anyone can ask whose call it is.
 */
#ifndef CCTRACE_EVENTS_SYSCALLS_H
#define CCTRACE_EVENTS_SYSCALLS_H

#include "events/event.h"

enum cct_syscall_side { CCT_SYSCALL_ENTER, CCT_SYSCALL_EXIT, CCT_NR_SYSCALL_SIDES };

/**
 * struct cct_syscalls - a session's events of system calls
 * @cpus: where they count
 * @events: for each side that is hooked, the first event of each call
 */
struct cct_syscalls {
	const struct cpumask *cpus;
	struct cct_event **events[CCT_NR_SYSCALL_SIDES];
};

void cct_syscalls_init(void);

/* Fails with -ENOENT for an event that must be left to perf. Calls are serialized. */
int cct_syscalls_add(struct cct_syscalls *syscalls, struct cct_event *event);

/* On return no hook is running. It may be called again. */
void cct_syscalls_detach(struct cct_syscalls *syscalls);

#endif /* CCTRACE_EVENTS_SYSCALLS_H */
