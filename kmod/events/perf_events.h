/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Timers, PMU events and trace events arrive the same way: through the overflow
 * handler of a perf counter on each CPU. Only system calls have a shorter one.
 */
#ifndef CCTRACE_EVENTS_PERF_EVENTS_H
#define CCTRACE_EVENTS_PERF_EVENTS_H

#include <linux/cpumask.h>
#include <linux/mutex.h>
#include <linux/workqueue.h>

#include "events/syscalls.h"

/**
 * struct cct_perf_events - a session's events
 * @core: the session
 * @sampler: takes their samples
 * @targets: of these tasks
 * @cpus: where they are opened; constant once the session is configured
 * @syscalls: the hooks for those
 * @lock: guards @syscalls, @list, their counters and @enabled
 * @list: of struct cct_event
 * @closed: those that have no counters any more
 * @nr_events: how many have been added
 * @enabled: new counters must be enabled too
 * @hotplug: hashed while the session follows CPU hotplug
 * @returned: CPUs that have come online and need new counters
 * @reopen: makes them
 * @release: closes all counters
 * @released: it has
 */
struct cct_perf_events {
	struct cct_core *core;
	struct cct_sampler *sampler;
	struct cct_targets *targets;
	struct cpumask cpus;
	struct cct_syscalls syscalls;
	struct mutex lock;
	struct list_head list;
	struct list_head closed;
	u32 nr_events;
	bool enabled;
	struct hlist_node hotplug;
	struct cpumask returned;
	struct work_struct reopen;
	struct work_struct release;
	struct completion released;
};

int cct_perf_events_init(void);
void cct_perf_events_exit(void);

void cct_perf_events_setup(struct cct_perf_events *events);
int cct_perf_events_alloc(struct cct_perf_events *events);
void cct_perf_events_free(struct cct_perf_events *events);

/* Returns the event's id. Sets in @refused the CPUs that it has to do without. */
int cct_perf_events_add(struct cct_perf_events *events, const struct cct_event_spec *spec,
			struct cpumask *refused, struct netlink_ext_ack *extack);
void cct_perf_events_enable(struct cct_perf_events *events);
void cct_perf_events_release(struct cct_perf_events *events);
void cct_perf_events_await_release(struct cct_perf_events *events);

#endif /* CCTRACE_EVENTS_PERF_EVENTS_H */
