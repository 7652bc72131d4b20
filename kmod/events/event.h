/* SPDX-License-Identifier: GPL-2.0-only */
/* One event of a session, and the choice of the occurrences that become samples. */
#ifndef CCTRACE_EVENTS_EVENT_H
#define CCTRACE_EVENTS_EVENT_H

#include <linux/perf_event.h>

#include "events/targets.h"
#include "filter/filter.h"
#include "sample/sample.h"

#define CCT_ALL_EVENT_FLAGS	(CCTRACE_EVENT_F_NO_USER | CCTRACE_EVENT_F_NO_KERNEL)

struct cct_event;
struct cct_span_table;
struct netlink_ext_ack;

/**
 * struct cct_edge - what an event does in place of taking samples
 * @take: gets each occurrence that is wanted; NULL for an event that takes samples
 * @table: of the spans that it begins or ends
 * @how: as the client gave it
 * @any_task: it is wanted in tasks that are not traced, too
 */
struct cct_edge {
	void (*take)(const struct cct_event *event, struct cct_trigger *trigger);
	struct cct_span_table *table;
	struct cctrace_span_edge how;
	bool any_task;
};

/* The attributes of CCTRACE_CMD_ADD_EVENT; zero where one is absent. @filter is borrowed. */
struct cct_event_spec {
	u32 type;
	u32 bp_type;
	u64 config[3];
	u32 hz;
	u64 period;
	u32 flags;
	u32 result;
	struct cct_filter filter;
	struct cct_edge edge;
};

/* What an event has on one CPU: its counter, and the occurrences since its last sample. */
struct cct_event_cpu {
	struct perf_event *counter;
	u64 skipped;
	u64 skipped_value;
};

/**
 * struct cct_event - an event; constant but for @node and @on_cpu
 * @core: the session
 * @sampler: takes its samples
 * @targets: of these tasks
 * @id: which its samples carry
 * @periodic: it samples time, or something like it, and not single occurrences
 * @hooked: it comes from a hook of our own, and has no counters
 * @result: as CCTRACE_ATTR_EVENT_RESULT, or 0
 * @every: which occurrences become samples, if not all
 * @filter: which count at all
 * @edge: what becomes of them, if not samples
 * @on_cpu: see above
 * @next_of_syscall: another event of the same side of the same call
 * @node: in the session's list
 * @attr: how to ask perf for it
 */
struct cct_event {
	struct cct_core *core;
	struct cct_sampler *sampler;
	const struct cct_targets *targets;
	u16 id;
	bool periodic;
	bool hooked;
	u32 result;
	u64 every;
	struct cct_filter filter;
	struct cct_edge edge;
	struct cct_event_cpu __percpu *on_cpu;
	struct cct_event *next_of_syscall;
	struct list_head node;
	struct perf_event_attr attr;
};

/* Returns an error pointer on failure. The caller sets the first four members. */
struct cct_event *cct_event_new(const struct cct_event_spec *spec, struct netlink_ext_ack *extack);
void cct_event_free(struct cct_event *event);

/* Where it counts, in a session that has chosen @cpus. A span can end on any. */
static inline const struct cpumask *cct_event_cpus(const struct cct_event *event,
						   const struct cpumask *cpus)
{
	return event->edge.take ? cpu_possible_mask : cpus;
}

/* A function that returns an int leaves the upper half of the register zero. */
static inline s64 cct_widen_result(s64 result)
{
	return result > U32_MAX - MAX_ERRNO && result <= U32_MAX ? (s32)result : result;
}

/* Whether an occurrence in current is of any interest. */
static inline bool cct_event_is_wanted(const struct cct_event *event)
{
	if (cct_is_traced(event->targets, current))
		return cct_recording(event->core);
	/* A task can cease to be traced while its span is open. */
	if (unlikely(event->edge.take) && (event->edge.any_task || event->targets->changeable))
		return cct_recording(event->core);
	/* Only the client escapes a session that traces everything. */
	if (cct_traces_everything(event->targets) && cct_recording(event->core))
		cct_count(event->core, OWN_EVENTS);
	return false;
}

/* Whether it is neither our own doing nor against the filter; if it is, this counts it. */
bool cct_event_passes(const struct cct_event *event, const struct cct_trigger *trigger);
/* Counts an occurrence that the guard has turned away. */
void cct_event_count_nested(const struct cct_event *event, const struct cct_trigger *trigger);

/* Takes an occurrence that is wanted. Any context, with preemption off. */
void cct_event_fire(const struct cct_event *event, struct cct_trigger *trigger);

#endif /* CCTRACE_EVENTS_EVENT_H */
