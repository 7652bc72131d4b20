// SPDX-License-Identifier: GPL-2.0-only
#include <linux/cpuhotplug.h>
#include <linux/netlink.h>
#include <linux/perf_event.h>

#include "compat/trace.h"
#include "core/own_work.h"
#include "events/perf_events.h"

/* perf's MAX_INTERRUPTS: the counter is about to stop until the next tick. */
#define THROTTLED		(~0ULL)

/* The id of ftrace:function, which would trace every function in the kernel. */
#define FUNCTION_TRACER_ID	1

/* @periodic events sample time, or something like it; the others record each hit. */
struct cct_event {
	struct cct_perf_events *owner;
	u16 id;
	bool periodic;
	struct list_head node;
	struct rcu_head rcu;
	struct perf_event_attr attr;
	struct perf_event *on_cpu[];
};

static enum cpuhp_state hotplug_state __ro_after_init;

/* A kprobe's first field is its address. A return probe's is that of its function. */
static bool is_past_probe(const struct cct_trigger *trigger)
{
	const unsigned long *address = trigger->raw + sizeof(struct trace_entry);

	return *address + CCT_KPROBE_IP_OFFSET == instruction_pointer(trigger->regs);
}

static void add_fields(struct cct_trigger *trigger, struct trace_event_call *call,
		       const struct perf_raw_record *raw)
{
	trigger->raw = raw->frag.data;
	trigger->raw_size = raw->frag.size;
	trigger->kprobe = call->flags & TRACE_EVENT_FL_KPROBE;
	trigger->returned = trigger->kprobe && !is_past_probe(trigger);
	trigger->fprobe = call->flags & TRACE_EVENT_FL_FPROBE;
	trigger->uprobe = call->flags & TRACE_EVENT_FL_UPROBE;
	if (call->flags & TRACE_EVENT_FL_TRACEPOINT)
		trigger->tracepoint = call->tp->name;
}

/*
 * A handler was interrupted. If by something that it raised itself, or by a
 * sample of its own time, the program has lost nothing. A kprobe's breakpoint
 * counts as an NMI.
 */
static void count_nested(const struct cct_event *event, const struct cct_trigger *trigger)
{
	if (in_nmi() && !event->periodic && !trigger->kprobe)
		cct_count_event(event->owner->core, CCTRACE_COUNT_LOST_NESTED);
	else
		cct_count(event->owner->core, OWN_EVENTS);
}

static void on_overflow(struct perf_event *counter, struct perf_sample_data *data,
			struct pt_regs *regs)
{
	const struct cct_event *event = counter->overflow_handler_context;
	const struct cct_targets *targets = event->owner->targets;
	struct cct_core *core = event->owner->core;
	struct cct_trigger trigger;
	unsigned long flags;

	if (unlikely(counter->hw.interrupts == THROTTLED))
		cct_count(core, THROTTLES);
	if (!cct_recording(core))
		return;
	if (!cct_is_traced(targets, current)) {
		/* Only the client escapes a session that traces everything. */
		if (targets->all)
			cct_count(core, OWN_EVENTS);
		return;
	}
	if (cct_in_own_work(current) && (event->periodic || in_task())) {
		cct_count(core, OWN_EVENTS);
		return;
	}

	trigger = (struct cct_trigger) {
		.task = current,
		.regs = regs,
		.value = data->period,
		.event = event->id,
		.type = CCTRACE_RECORD_SAMPLE,
		.periodic = event->periodic,
	};
	if (event->attr.type == PERF_TYPE_TRACEPOINT)
		add_fields(&trigger, counter->tp_event, data->raw);

	if (!cct_guard_enter(&flags)) {
		count_nested(event, &trigger);
		return;
	}
	trigger.time = cct_now();
	cct_count_event(core, cct_write_sample(event->owner->sampler, &trigger));
	cct_guard_leave(flags);
}

static bool needs_pmu(const struct cct_event *event)
{
	return event->attr.type != PERF_TYPE_SOFTWARE && event->attr.type != PERF_TYPE_TRACEPOINT;
}

static void close_counter(struct cct_event *event, unsigned int cpu)
{
	struct perf_event *counter = event->on_cpu[cpu];
	u64 enabled, running;

	if (!counter)
		return;
	/* With more events than the PMU has room for, they take turns. */
	if (needs_pmu(event)) {
		perf_event_read_value(counter, &enabled, &running);
		cct_count_add(event->owner->core, MULTIPLEXED_NS, enabled - running);
	}
	perf_event_release_kernel(counter);
	event->on_cpu[cpu] = NULL;
}

/* A CPU that is offline gets its counter when it returns. */
static int open_counter(struct cct_event *event, unsigned int cpu)
{
	struct perf_event *counter;

	counter = perf_event_create_kernel_counter(&event->attr, cpu, NULL, on_overflow, event);
	if (IS_ERR(counter))
		return cpu_active(cpu) ? PTR_ERR(counter) : 0;
	event->on_cpu[cpu] = counter;
	return 0;
}

static void free_event(struct cct_event *event)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		close_counter(event, cpu);
	/* Before Linux 6.1.167 and 6.12.77, a handler can start as its counter is released. */
	kfree_rcu(event, rcu);
}

static int describe(struct perf_event_attr *attr, u32 type, u64 config, u32 hz,
		    struct netlink_ext_ack *extack)
{
	bool is_clock = type == PERF_TYPE_SOFTWARE &&
			(config == PERF_COUNT_SW_CPU_CLOCK || config == PERF_COUNT_SW_TASK_CLOCK);
	bool can_count_hits = type == PERF_TYPE_TRACEPOINT ||
			      (type == PERF_TYPE_SOFTWARE && !is_clock);

	if (type == PERF_TYPE_BREAKPOINT ||
	    (type == PERF_TYPE_TRACEPOINT && config == FUNCTION_TRACER_ID)) {
		NL_SET_ERR_MSG(extack, "breakpoints and the function tracer are not supported");
		return -EOPNOTSUPP;
	}
	if (hz ? type == PERF_TYPE_TRACEPOINT : !can_count_hits) {
		NL_SET_ERR_MSG(extack, "clocks and the PMU need a frequency; trace events take none");
		return -EINVAL;
	}

	*attr = (struct perf_event_attr) {
		.size = sizeof(*attr),
		.type = type,
		.config = config,
		/* Without PERIOD, an event that counts n calls the handler n times. */
		.sample_type = PERF_SAMPLE_PERIOD,
		.sample_period = 1,
		.disabled = 1,
		.exclude_guest = 1,
	};
	if (type == PERF_TYPE_TRACEPOINT) {
		attr->sample_type |= PERF_SAMPLE_RAW;
	} else if (is_clock) {
		attr->sample_period = NSEC_PER_SEC / hz;
	} else if (hz) {
		attr->freq = 1;
		attr->sample_freq = hz;
	}
	return 0;
}

/* The cores of a hybrid processor do not all have the same events. */
static int open_counters(struct cct_event *event, struct cpumask *refused)
{
	struct cct_perf_events *events = event->owner;
	bool some_will_do = needs_pmu(event) && cct_has_flag(events->core, CCTRACE_F_SOME_CPUS);
	bool opened = false;
	int err, refusal = 0;
	unsigned int cpu;

	for_each_cpu_and(cpu, &events->cpus, cpu_online_mask) {
		err = open_counter(event, cpu);
		if (err && (err == -ENOMEM || !some_will_do))
			return err;
		if (err)
			cpumask_set_cpu(cpu, refused);
		refusal = refusal ?: err;
		opened |= !!event->on_cpu[cpu];
	}
	return opened ? 0 : refusal;
}

static int open_event(struct cct_perf_events *events, struct cct_event *event,
		      struct cpumask *refused)
{
	int err;

	mutex_lock(&events->lock);
	err = open_counters(event, refused);
	if (!err) {
		list_add_tail(&event->node, &events->list);
		WRITE_ONCE(events->nr_events, event->id + 1);
		cct_count_add(event->owner->core, REFUSED_COUNTERS, cpumask_weight(refused));
	}
	mutex_unlock(&events->lock);
	return err;
}

int cct_perf_events_add(struct cct_perf_events *events, u32 type, u64 config, u32 hz,
			struct cpumask *refused, struct netlink_ext_ack *extack)
{
	struct cct_event *event;
	int err;

	if (events->nr_events > U16_MAX) {
		NL_SET_ERR_MSG(extack, "too many events");
		return -E2BIG;
	}
	event = kzalloc(struct_size(event, on_cpu, nr_cpu_ids), GFP_KERNEL);
	if (!event)
		return -ENOMEM;
	event->owner = events;
	event->id = events->nr_events;
	event->periodic = hz;

	err = describe(&event->attr, type, config, hz, extack);
	if (!err) {
		err = open_event(events, event, refused);
		if (!err)
			return event->id;
		/* That is a uprobe's answer, and netlink would take it for "do not reply". */
		if (err == -EINTR) {
			err = -EBUSY;
			NL_SET_ERR_MSG(extack, "tracefs has the event enabled; disable it there");
		} else {
			NL_SET_ERR_MSG(extack, "this kernel or machine cannot sample the event");
		}
	}
	free_event(event);
	return err;
}

/* Idle CPUs have no tick, without which perf soon throttles a clock that it has to serve. */
static void enable_counter(struct cct_event *event, unsigned int cpu)
{
	struct perf_event *counter = event->on_cpu[cpu];

	if (!counter)
		return;
	if (event->periodic && event->attr.type == PERF_TYPE_SOFTWARE)
		counter->attr.exclude_idle = !event->owner->targets->all;
	perf_event_enable(counter);
}

void cct_perf_events_enable(struct cct_perf_events *events)
{
	struct cct_event *event;
	unsigned int cpu;

	mutex_lock(&events->lock);
	events->enabled = true;
	list_for_each_entry(event, &events->list, node) {
		for_each_possible_cpu(cpu)
			enable_counter(event, cpu);
		cond_resched();
	}
	mutex_unlock(&events->lock);
}

static void release(struct work_struct *work)
{
	struct cct_perf_events *events = container_of(work, struct cct_perf_events, release);
	struct cct_event *event, *next;

	mutex_lock(&events->lock);
	list_for_each_entry_safe(event, next, &events->list, node) {
		list_del(&event->node);
		free_event(event);
	}
	mutex_unlock(&events->lock);
	complete_all(&events->released);
}

void cct_perf_events_release(struct cct_perf_events *events)
{
	queue_work(cct_workqueue, &events->release);
}

/* Each trace event takes a grace period, so hundreds take longer than a client may have. */
void cct_perf_events_await_release(struct cct_perf_events *events)
{
	while (!wait_for_completion_killable_timeout(&events->released, HZ / 20) &&
	       !cct_is_hurried(events->core))
		;
}

/* Going offline kills a CPU's counters for good. */
static void reopen(struct work_struct *work)
{
	struct cct_perf_events *events = container_of(work, struct cct_perf_events, reopen);
	struct cct_event *event;
	unsigned int cpu;

	mutex_lock(&events->lock);
	for_each_cpu(cpu, &events->returned) {
		cpumask_clear_cpu(cpu, &events->returned);
		list_for_each_entry(event, &events->list, node) {
			close_counter(event, cpu);
			if (open_counter(event, cpu))
				cct_count(event->owner->core, CPU_GAPS);
			if (events->enabled)
				enable_counter(event, cpu);
		}
	}
	mutex_unlock(&events->lock);
}

/* Making a counter takes the hotplug lock, which is held here. */
static int on_cpu_online(unsigned int cpu, struct hlist_node *node)
{
	struct cct_perf_events *events = container_of(node, struct cct_perf_events, hotplug);

	if (!cpumask_test_cpu(cpu, &events->cpus))
		return 0;
	if (cct_recording(events->core))
		cct_count(events->core, CPU_GAPS);
	cpumask_set_cpu(cpu, &events->returned);
	queue_work(cct_workqueue, &events->reopen);
	return 0;
}

void cct_perf_events_setup(struct cct_perf_events *events)
{
	mutex_init(&events->lock);
	INIT_LIST_HEAD(&events->list);
	INIT_WORK(&events->reopen, reopen);
	INIT_WORK(&events->release, release);
	init_completion(&events->released);
}

int cct_perf_events_alloc(struct cct_perf_events *events)
{
	return cpuhp_state_add_instance_nocalls(hotplug_state, &events->hotplug);
}

void cct_perf_events_free(struct cct_perf_events *events)
{
	if (!hlist_unhashed(&events->hotplug))
		cpuhp_state_remove_instance_nocalls(hotplug_state, &events->hotplug);
	cancel_work_sync(&events->reopen);
	cancel_work_sync(&events->release);
	release(&events->release);
}

int __init cct_perf_events_init(void)
{
	int state = cpuhp_setup_state_multi(CPUHP_AP_ONLINE_DYN, "cctrace:online",
					    on_cpu_online, NULL);

	if (state < 0)
		return state;
	hotplug_state = state;
	return 0;
}

void cct_perf_events_exit(void)
{
	cpuhp_remove_multi_state(hotplug_state);
}
