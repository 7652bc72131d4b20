/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Timers, PMU events and trace events all arrive the same way: through the
 * overflow handler of a perf counter on each CPU.
 */
#ifndef CCTRACE_EVENTS_COUNTERS_H
#define CCTRACE_EVENTS_COUNTERS_H

#include <linux/cpumask.h>
#include <linux/mutex.h>
#include <linux/workqueue.h>

struct cct_session;
struct netlink_ext_ack;

/**
 * struct cct_counters - a session's events
 * @cpus: where they are opened; constant once the session is configured
 * @lock: guards @events, their counters and @enabled
 * @events: of struct cct_event
 * @nr_events: how many have been added
 * @enabled: new counters must be enabled too
 * @hotplug: hashed while the session follows CPU hotplug
 * @returned: CPUs that have come online and need new counters
 * @revive: makes them
 */
struct cct_counters {
	struct cpumask cpus;
	struct mutex lock;
	struct list_head events;
	u32 nr_events;
	bool enabled;
	struct hlist_node hotplug;
	struct cpumask returned;
	struct work_struct revive;
};

int cct_counters_init(void);
void cct_counters_exit(void);

void cct_counters_setup(struct cct_counters *counters);
int cct_counters_alloc(struct cct_session *session);
void cct_counters_free(struct cct_session *session);

/* Returns the event's id. Sets in @refused the CPUs that it has to do without. */
int cct_counters_add(struct cct_session *session, u32 type, u64 config, u32 hz,
		     struct cpumask *refused, struct netlink_ext_ack *extack);
void cct_counters_enable(struct cct_session *session);
void cct_counters_release(struct cct_session *session);

#endif /* CCTRACE_EVENTS_COUNTERS_H */
