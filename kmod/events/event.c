// SPDX-License-Identifier: GPL-2.0-only
#include <linux/netlink.h>

#include "core/own_work.h"
#include "events/event.h"

/* The id of ftrace:function, which would trace every function in the kernel. */
#define FUNCTION_TRACER_ID	1

#define refuse(extack, err, text)	({ NL_SET_ERR_MSG(extack, text); (err); })

static bool is_clock(const struct cct_event_spec *spec)
{
	return spec->type == PERF_TYPE_SOFTWARE && (spec->config[0] == PERF_COUNT_SW_CPU_CLOCK ||
						    spec->config[0] == PERF_COUNT_SW_TASK_CLOCK);
}

static bool is_traced_or_watched(const struct cct_event_spec *spec)
{
	return spec->type == PERF_TYPE_TRACEPOINT || spec->type == PERF_TYPE_BREAKPOINT;
}

/* Whether perf can call a handler for each occurrence. */
static bool is_countable(const struct cct_event_spec *spec)
{
	return is_traced_or_watched(spec) || (spec->type == PERF_TYPE_SOFTWARE && !is_clock(spec));
}

static int check(const struct cct_event_spec *spec, struct netlink_ext_ack *extack)
{
	if ((spec->type == PERF_TYPE_BREAKPOINT) != !!spec->bp_type)
		return refuse(extack, -EOPNOTSUPP, "breakpoints, and no others, need a kind of access");
	if (spec->type == PERF_TYPE_BREAKPOINT && !CCT_HAS_WATCHPOINTS)
		return refuse(extack, -EOPNOTSUPP,
			      "on this architecture, the kernel gives modules no working watchpoints");
	if (spec->type == PERF_TYPE_TRACEPOINT && spec->config[0] == FUNCTION_TRACER_ID)
		return refuse(extack, -EOPNOTSUPP, "the function tracer is not supported");
	if (spec->hz ? is_traced_or_watched(spec) || spec->period :
		       !is_countable(spec) && !spec->period)
		return refuse(extack, -EINVAL,
			      "clocks and the PMU need a frequency or a period; trace events take no frequency");
	if (spec->hz > CCTRACE_LIMIT_HZ ||
	    (is_clock(spec) && spec->period && spec->period < NSEC_PER_SEC / CCTRACE_LIMIT_HZ))
		return refuse(extack, -ERANGE, "the frequency is above 100000 Hz");
	if (spec->period > S64_MAX || spec->result > U16_MAX)
		return refuse(extack, -ERANGE, "the period or the offset of the result is too large");
	if (spec->edge.take && (spec->type != PERF_TYPE_TRACEPOINT || spec->period))
		return refuse(extack, -EINVAL, "only every occurrence of a trace event can be part of a span");
	if (!cct_filter_valid(&spec->filter))
		return refuse(extack, -EINVAL, "the filter is malformed");
	return 0;
}

static void describe(struct cct_event *event, const struct cct_event_spec *spec)
{
	struct perf_event_attr *attr = &event->attr;

	*attr = (struct perf_event_attr) {
		.size = sizeof(*attr),
		.type = spec->type,
		.config = spec->config[0],
		.config1 = spec->config[1],
		.config2 = spec->config[2],
		.bp_type = spec->bp_type,
		/* Without PERIOD, an event that counts n calls the handler n times. */
		.sample_type = PERF_SAMPLE_PERIOD,
		.sample_period = 1,
		.disabled = 1,
		.exclude_user = !!(spec->flags & CCTRACE_EVENT_F_NO_USER),
		.exclude_kernel = !!(spec->flags & CCTRACE_EVENT_F_NO_KERNEL),
		.exclude_guest = 1,
	};
	if (spec->type == PERF_TYPE_TRACEPOINT)
		attr->sample_type |= PERF_SAMPLE_RAW;

	event->edge = spec->edge;
	event->result = spec->result;
	event->periodic = spec->hz || !is_countable(spec);
	if (!event->periodic) {
		event->every = spec->period;
	} else if (spec->period || is_clock(spec)) {
		attr->sample_period = spec->period ?: NSEC_PER_SEC / spec->hz;
	} else {
		attr->freq = 1;
		attr->sample_freq = spec->hz;
	}
}

struct cct_event *cct_event_new(const struct cct_event_spec *spec, struct netlink_ext_ack *extack)
{
	const size_t test_bytes = spec->filter.nr_tests * sizeof(struct cctrace_test);
	struct cct_event *event;
	void *tests;
	int err;

	err = check(spec, extack);
	if (err)
		return ERR_PTR(err);
	event = kzalloc(sizeof(*event) + test_bytes + spec->filter.text_size, GFP_KERNEL);
	if (!event)
		return ERR_PTR(-ENOMEM);
	event->on_cpu = alloc_percpu(struct cct_event_cpu);
	if (!event->on_cpu) {
		kfree(event);
		return ERR_PTR(-ENOMEM);
	}

	tests = event + 1;
	event->filter = spec->filter;
	event->filter.tests = memcpy(tests, spec->filter.tests, test_bytes);
	event->filter.text = memcpy(tests + test_bytes, spec->filter.text, spec->filter.text_size);
	describe(event, spec);
	return event;
}

void cct_event_free(struct cct_event *event)
{
	free_percpu(event->on_cpu);
	kfree(event);
}

static void widen_result(const struct cct_event *event, struct cct_trigger *trigger)
{
	s64 result;

	if (event->result + sizeof(result) > trigger->raw_size)
		return;
	memcpy(&result, trigger->raw + event->result, sizeof(result));
	result = cct_widen_result(result);
	memcpy(trigger->raw + event->result, &result, sizeof(result));
}

static bool passes_filter(const struct cct_event *event, const struct cct_trigger *trigger)
{
	struct cctrace_thread thread;
	const struct cct_facts facts = {
		.thread = &thread,
		.raw = trigger->raw,
		.raw_size = trigger->raw_size,
		.cpu = smp_processor_id(),
		.period = trigger->value,
	};

	cct_name_thread(event->core, current, &thread);
	return cct_filter_accepts(&event->filter, &facts);
}

/* A sample stands for those that were skipped before it too. Under the guard. */
static bool has_its_turn(const struct cct_event *event, struct cct_trigger *trigger)
{
	struct cct_event_cpu *here = this_cpu_ptr(event->on_cpu);

	here->skipped_value += trigger->value;
	if (++here->skipped < event->every)
		return false;
	trigger->value = here->skipped_value;
	here->skipped_value = 0;
	here->skipped = 0;
	return true;
}

/* Breakpoints, those of kprobes too, count as NMIs, but it is the code itself that raises them. */
static bool is_trap(const struct cct_event *event, const struct cct_trigger *trigger)
{
	return trigger->kprobe || event->attr.type == PERF_TYPE_BREAKPOINT;
}

/*
 * A handler was interrupted. If by something that it raised itself, or by a
 * sample of its own time, the program has lost nothing.
 */
void cct_event_count_nested(const struct cct_event *event, const struct cct_trigger *trigger)
{
	if (in_nmi() && !event->periodic && !is_trap(event, trigger))
		cct_count_event(event->core, CCTRACE_COUNT_LOST_NESTED);
	else
		cct_count(event->core, OWN_EVENTS);
}

static bool is_from_own_work(const struct cct_event *event, const struct cct_trigger *trigger)
{
	/* A trap adds one level of hard interrupt to that of the code that it comes from. */
	bool from_task = in_task() || (is_trap(event, trigger) && in_nmi() &&
				       hardirq_count() == HARDIRQ_OFFSET && !in_serving_softirq());

	return event->periodic || from_task;
}

bool cct_event_passes(const struct cct_event *event, const struct cct_trigger *trigger)
{
	if (unlikely(cct_in_own_work(current)) && is_from_own_work(event, trigger)) {
		cct_count(event->core, OWN_EVENTS);
		return false;
	}
	if (event->filter.nr_tests && !passes_filter(event, trigger)) {
		cct_count(event->core, FILTERED);
		return false;
	}
	return true;
}

void cct_event_fire(const struct cct_event *event, struct cct_trigger *trigger)
{
	unsigned long flags;

	if (event->result)
		widen_result(event, trigger);
	if (unlikely(event->edge.take)) {
		event->edge.take(event, trigger);
		return;
	}
	if (!cct_event_passes(event, trigger))
		return;

	if (!cct_guard_enter(&flags)) {
		cct_event_count_nested(event, trigger);
		return;
	}
	if (!event->every || has_its_turn(event, trigger)) {
		trigger->time = cct_now();
		cct_count_event(event->core, cct_write_sample(event->sampler, trigger));
	}
	cct_guard_leave(flags);
}
