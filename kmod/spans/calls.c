// SPDX-License-Identifier: GPL-2.0-only
#include "spans/calls.h"
#include "spans/edges.h"

/* A kretprobe takes memory on every CPU for each call that it has room for. */
#define MAX_KERNEL_CALLS	16384U

/* It has an event for each role. Those that it lacks have no edge. */
struct site {
	struct cct_probe probe;
	struct cct_event events[CCTRACE_NR_SPAN_ROLES];
	char function[];
};

static noinline void take(const struct cct_event *event, struct pt_regs *regs, bool in_kernel)
{
	const bool begins = event->edge.how.role == CCTRACE_SPAN_BEGIN;
	s64 result = cct_widen_result(regs_return_value(regs));
	struct cct_trigger trigger = {
		.task = current,
		.regs = regs,
		.raw = &result,
		.raw_size = begins ? 0 : sizeof(result),
		.kprobe = in_kernel,
		.returned = in_kernel && !begins,
		.uprobe = !in_kernel,
	};

	preempt_disable();
	if (cct_event_is_wanted(event))
		event->edge.take(event, &trigger);
	preempt_enable();
}

static void fire(const struct site *site, enum cctrace_span_role role, struct pt_regs *regs)
{
	if (site->events[role].edge.take)
		take(&site->events[role], regs, site->function[0]);
}

/* A function can leave with its first instruction. */
static int on_user_site(struct uprobe_consumer *consumer, struct pt_regs *regs CCT_UPROBE_DATA)
{
	const struct site *site = container_of(consumer, struct site, probe.user.consumer);

	fire(site, CCTRACE_SPAN_BEGIN, regs);
	fire(site, CCTRACE_SPAN_END, regs);
	return 0;
}

static int on_user_return(struct uprobe_consumer *consumer, unsigned long function,
			  struct pt_regs *regs CCT_UPROBE_DATA)
{
	fire(container_of(consumer, struct site, probe.user.consumer), CCTRACE_SPAN_RETURNED, regs);
	return 0;
}

/* NULL while the probe is being removed. */
static const struct site *site_of(struct kretprobe_instance *call)
{
	const struct kretprobe *probe = get_kretprobe(call);

	return probe ? container_of(probe, struct site, probe.kernel) : NULL;
}

/* Returns 1 to leave the call's return alone. */
static int on_kernel_entry(struct kretprobe_instance *call, struct pt_regs *regs)
{
	const struct site *site = site_of(call);

	if (!site || !cct_is_traced(site->events[CCTRACE_SPAN_RETURNED].targets, current))
		return 1;
	fire(site, CCTRACE_SPAN_BEGIN, regs);
	return 0;
}

static int on_kernel_return(struct kretprobe_instance *call, struct pt_regs *regs)
{
	const struct site *site = site_of(call);

	if (site)
		fire(site, CCTRACE_SPAN_RETURNED, regs);
	return 0;
}

static bool is_valid(const struct cctrace_call_site *site, const char *function)
{
	if (function)
		return function[0] && (site->roles & ~BIT(CCTRACE_SPAN_BEGIN)) == BIT(CCTRACE_SPAN_RETURNED);
	return site->roles && site->roles < BIT(CCTRACE_NR_SPAN_ROLES);
}

static struct site *new_site(struct cct_span_table *table, u16 roles, const char *function)
{
	const size_t size = strlen(function) + 1;
	struct site *site = kzalloc(struct_size(site, function, size), GFP_KERNEL);
	u8 role;

	if (!site)
		return NULL;
	memcpy(site->function, function, size);
	for (role = 0; role < CCTRACE_NR_SPAN_ROLES; role++) {
		struct cct_event *event = &site->events[role];

		event->core = table->core;
		event->targets = table->targets;
		if (roles & BIT(role))
			cct_edge_init(&event->edge, table, &(struct cctrace_span_edge) { .role = role });
	}
	return site;
}

int cct_add_call_site(struct cct_probes *probes, struct cct_span_table *table,
		      const struct cctrace_call_site *where, const char *function)
{
	struct cct_probe *probe;
	struct site *site;

	if (table->config.kind != CCTRACE_SPANS_CALL || !is_valid(where, function))
		return -EINVAL;
	site = new_site(table, where->roles, function ?: "");
	if (!site)
		return -ENOMEM;

	probe = &site->probe;
	if (function) {
		probe->kernel.kp.symbol_name = site->function;
		probe->kernel.entry_handler = on_kernel_entry;
		probe->kernel.handler = on_kernel_return;
		probe->kernel.maxactive = min(table->config.capacity, MAX_KERNEL_CALLS);
		return cct_probe_kernel(probes, probe);
	}
	probe->only_in = table->targets->changeable ? NULL : table->targets;
	probe->user.consumer.handler = on_user_site;
	if (where->roles & BIT(CCTRACE_SPAN_RETURNED))
		probe->user.consumer.ret_handler = on_user_return;
	return cct_probe_file(probes, probe, where->fd, where->offset);
}
