// SPDX-License-Identifier: GPL-2.0-only
#include <linux/cpuhotplug.h>
#include <linux/netlink.h>
#include <linux/perf_event.h>

#include "compat/trace.h"
#include "events/perf_events.h"

/* perf's MAX_INTERRUPTS: the counter is about to stop until the next tick. */
#define THROTTLED		(~0ULL)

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

static void on_overflow(struct perf_event *counter, struct perf_sample_data *data,
			struct pt_regs *regs)
{
	const struct cct_event *event = counter->overflow_handler_context;
	struct cct_trigger trigger __uninitialized;

	if (unlikely(counter->hw.interrupts == THROTTLED))
		cct_count(event->core, THROTTLES);
	if (!cct_event_is_wanted(event))
		return;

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
	cct_event_fire(event, &trigger);
}

static struct perf_event **counter_on(const struct cct_event *event, unsigned int cpu)
{
	return &per_cpu_ptr(event->on_cpu, cpu)->counter;
}

static bool needs_pmu(const struct cct_event *event)
{
	return event->periodic && event->attr.type != PERF_TYPE_SOFTWARE;
}

static void close_counter(struct cct_event *event, unsigned int cpu)
{
	struct perf_event *counter = *counter_on(event, cpu);
	u64 enabled, running;

	if (!counter)
		return;
	/* With more events than the PMU has room for, they take turns. */
	if (needs_pmu(event)) {
		perf_event_read_value(counter, &enabled, &running);
		cct_count_add(event->core, MULTIPLEXED_NS, enabled - running);
	}
	perf_event_release_kernel(counter);
	*counter_on(event, cpu) = NULL;
}

/* A CPU that is offline gets its counter when it returns. */
static int open_counter(struct cct_event *event, unsigned int cpu)
{
	struct perf_event *counter;

	counter = perf_event_create_kernel_counter(&event->attr, cpu, NULL, on_overflow, event);
	if (IS_ERR(counter))
		return cpu_active(cpu) ? PTR_ERR(counter) : 0;
	*counter_on(event, cpu) = counter;
	return 0;
}

static void close_counters(struct cct_event *event)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		close_counter(event, cpu);
}

/* The cores of a hybrid processor do not all have the same events. */
static int open_counters(struct cct_perf_events *events, struct cct_event *event,
			 struct cpumask *refused)
{
	bool some_will_do = needs_pmu(event) && cct_has_flag(events->core, CCTRACE_F_SOME_CPUS);
	bool opened = false;
	int err, refusal = 0;
	unsigned int cpu;

	for_each_cpu_and(cpu, cct_event_cpus(event, &events->cpus), cpu_online_mask) {
		err = open_counter(event, cpu);
		if (err && (err == -ENOMEM || !some_will_do))
			return err;
		if (err)
			cpumask_set_cpu(cpu, refused);
		refusal = refusal ?: err;
		opened |= !!*counter_on(event, cpu);
	}
	return opened ? 0 : refusal;
}

static int open_event(struct cct_perf_events *events, struct cct_event *event,
		      struct cpumask *refused)
{
	int err;

	mutex_lock(&events->lock);
	err = cct_syscalls_add(&events->syscalls, event);
	if (err == -ENOENT)
		err = open_counters(events, event, refused);
	if (!err) {
		list_add_tail(&event->node, &events->list);
		WRITE_ONCE(events->nr_events, event->id + 1);
		cct_count_add(event->core, REFUSED_COUNTERS, cpumask_weight(refused));
	}
	mutex_unlock(&events->lock);
	return err;
}

static int explain(const struct cct_event *event, int err, struct netlink_ext_ack *extack)
{
	/* That is a uprobe's answer, and netlink would take it for "do not reply". */
	if (err == -EINTR) {
		NL_SET_ERR_MSG(extack, "tracefs has the event enabled; disable it there");
		return -EBUSY;
	}
	if (event->attr.type != PERF_TYPE_BREAKPOINT)
		NL_SET_ERR_MSG(extack, "this kernel or machine cannot sample the event");
	else if (err == -ENOSPC)
		NL_SET_ERR_MSG(extack, "the processor has no debug register left; watch fewer places");
	else
		NL_SET_ERR_MSG(extack, "the processor cannot watch that address in that way");
	return err;
}

int cct_perf_events_add(struct cct_perf_events *events, const struct cct_event_spec *spec,
			struct cpumask *refused, struct netlink_ext_ack *extack)
{
	struct cct_event *event;
	int err;

	if (events->nr_events > U16_MAX) {
		NL_SET_ERR_MSG(extack, "too many events");
		return -E2BIG;
	}
	event = cct_event_new(spec, extack);
	if (IS_ERR(event))
		return PTR_ERR(event);
	event->core = events->core;
	event->sampler = events->sampler;
	event->targets = events->targets;
	event->id = events->nr_events;

	err = open_event(events, event, refused);
	if (!err)
		return event->id;
	err = explain(event, err, extack);
	close_counters(event);
	cct_event_free(event);
	return err;
}

/* Idle CPUs have no tick, without which perf soon throttles a clock that it has to serve. */
static void enable_counter(struct cct_event *event, unsigned int cpu)
{
	struct perf_event *counter = *counter_on(event, cpu);

	if (!counter)
		return;
	if (event->periodic && event->attr.type == PERF_TYPE_SOFTWARE)
		counter->attr.exclude_idle = !cct_traces_everything(event->targets);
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
	struct cct_event *event;

	mutex_lock(&events->lock);
	cct_syscalls_detach(&events->syscalls);
	list_for_each_entry(event, &events->list, node)
		close_counters(event);
	list_splice_init(&events->list, &events->closed);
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
			if (!cpumask_test_cpu(cpu, cct_event_cpus(event, &events->cpus)))
				continue;
			close_counter(event, cpu);
			if (!event->hooked && open_counter(event, cpu))
				cct_count(event->core, CPU_GAPS);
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

	if (cct_recording(events->core) && cpumask_test_cpu(cpu, &events->cpus))
		cct_count(events->core, CPU_GAPS);
	cpumask_set_cpu(cpu, &events->returned);
	queue_work(cct_workqueue, &events->reopen);
	return 0;
}

void cct_perf_events_setup(struct cct_perf_events *events)
{
	events->syscalls.cpus = &events->cpus;
	mutex_init(&events->lock);
	INIT_LIST_HEAD(&events->list);
	INIT_LIST_HEAD(&events->closed);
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
	struct cct_event *event, *next;

	if (!hlist_unhashed(&events->hotplug))
		cpuhp_state_remove_instance_nocalls(hotplug_state, &events->hotplug);
	cancel_work_sync(&events->reopen);
	cancel_work_sync(&events->release);
	release(&events->release);

	/* Before Linux 6.1.167 and 6.12.77, a handler can start as its counter is released. */
	synchronize_rcu();
	list_for_each_entry_safe(event, next, &events->closed, node)
		cct_event_free(event);
}

int __init cct_perf_events_init(void)
{
	int state = cpuhp_setup_state_multi(CPUHP_AP_ONLINE_DYN, "cctrace:online",
					    on_cpu_online, NULL);

	if (state < 0)
		return state;
	hotplug_state = state;
	cct_syscalls_init();
	return 0;
}

void cct_perf_events_exit(void)
{
	cpuhp_remove_multi_state(hotplug_state);
}
