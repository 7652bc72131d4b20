// SPDX-License-Identifier: GPL-2.0-only
#include <linux/compat.h>
#include <linux/nospec.h>
#include <linux/tracepoint.h>
#include <trace/events/syscalls.h>

#include "compat/symbols.h"
#include "compat/trace.h"
#include "events/syscalls.h"

/* The layout that the events' format files describe. At an exit, the one word is the result. */
struct record {
	struct trace_entry head;
	int nr;
	unsigned long words[6];
};

/* By number. Kernels without CONFIG_KALLSYMS_ALL hide it. */
static struct syscall_metadata **metadata __ro_after_init;

static __always_inline const struct cct_event *first_wanted(const struct cct_event *event)
{
	while (event && !cct_event_is_wanted(event))
		event = event->next_of_syscall;
	return event;
}

static const struct cct_event *first_event(const struct cct_syscalls *syscalls,
					   enum cct_syscall_side side, unsigned long nr)
{
	struct cct_event *event;

	if (nr >= NR_syscalls)
		return NULL;
	/* Pairs with cct_syscalls_add(). */
	event = smp_load_acquire(&syscalls->events[side][array_index_nospec(nr, NR_syscalls)]);
	return event && !in_compat_syscall() ? first_wanted(event) : NULL;
}

static __always_inline void fire(const struct cct_syscalls *syscalls, const struct cct_event *event,
				 struct pt_regs *regs, struct record *record, u32 nr_words)
{
	record->head = (struct trace_entry) { .type = event->attr.config, .pid = current->pid };

	/* From Linux 6.13 these hooks can be preempted, even past the session's stop. */
	preempt_disable_notrace();
	if (!cct_recording(event->core))
		event = NULL;
	for (; event; event = first_wanted(event->next_of_syscall)) {
		struct cct_trigger trigger = {
			.task = current,
			.regs = regs,
			.raw = record,
			.raw_size = offsetof(struct record, words) + nr_words * sizeof(long),
			.value = 1,
			.event = event->id,
			.type = CCTRACE_RECORD_SAMPLE,
		};

		if (cpumask_test_cpu(smp_processor_id(), cct_event_cpus(event, syscalls->cpus)))
			cct_event_fire(event, &trigger);
	}
	preempt_enable_notrace();
}

static noinline void fire_enter(const struct cct_syscalls *syscalls, const struct cct_event *event,
				struct pt_regs *regs, long nr)
{
	struct record record;

	/* The padding goes to user space too. */
	memset(&record, 0, offsetof(struct record, words));
	record.nr = nr;
	syscall_get_arguments(current, regs, record.words);
	fire(syscalls, event, regs, &record, metadata[nr]->nb_args);
}

static noinline void fire_exit(const struct cct_syscalls *syscalls, const struct cct_event *event,
			       struct pt_regs *regs, long nr)
{
	struct record record;

	memset(&record, 0, offsetof(struct record, words));
	record.nr = nr;
	record.words[0] = syscall_get_return_value(current, regs);
	fire(syscalls, event, regs, &record, 1);
}

static void on_enter(void *syscalls, struct pt_regs *regs, long nr)
{
	const struct cct_event *event = first_event(syscalls, CCT_SYSCALL_ENTER, nr);

	if (event)
		fire_enter(syscalls, event, regs, nr);
}

static void on_exit(void *syscalls, struct pt_regs *regs, long result)
{
	long nr = syscall_get_nr(current, regs);
	const struct cct_event *event = first_event(syscalls, CCT_SYSCALL_EXIT, nr);

	if (event)
		fire_exit(syscalls, event, regs, nr);
}

static struct hook {
	const char *name;
	void *function;
	struct tracepoint *tracepoint;
} hooks[CCT_NR_SYSCALL_SIDES] __ro_after_init = {
	[CCT_SYSCALL_ENTER]	= { "sys_enter", on_enter },
	[CCT_SYSCALL_EXIT]	= { "sys_exit", on_exit },
};

/* Returns the number of the call whose event has this id, or -1. */
static int find_call(u64 id, enum cct_syscall_side *side)
{
	int nr;

	for (nr = 0; metadata && nr < NR_syscalls; nr++) {
		const struct syscall_metadata *call = metadata[nr];

		if (!call)
			continue;
		*side = call->exit_event->event.type == id ? CCT_SYSCALL_EXIT : CCT_SYSCALL_ENTER;
		if (*side == CCT_SYSCALL_EXIT)
			return nr;
		if (call->enter_event->event.type == id)
			return cct_syscall_copies_memory(call) ? -1 : nr;
	}
	return -1;
}

static int attach(struct cct_syscalls *syscalls, enum cct_syscall_side side)
{
	int err;

	syscalls->events[side] = kcalloc(NR_syscalls, sizeof(struct cct_event *), GFP_KERNEL);
	if (!syscalls->events[side])
		return -ENOMEM;
	err = tracepoint_probe_register(hooks[side].tracepoint, hooks[side].function, syscalls);
	if (err) {
		kfree(syscalls->events[side]);
		syscalls->events[side] = NULL;
	}
	return err;
}

int cct_syscalls_add(struct cct_syscalls *syscalls, struct cct_event *event)
{
	enum cct_syscall_side side;
	int err, nr;

	nr = event->attr.type == PERF_TYPE_TRACEPOINT ? find_call(event->attr.config, &side) : -1;
	if (nr < 0 || !hooks[side].tracepoint)
		return -ENOENT;
	err = syscalls->events[side] ? 0 : attach(syscalls, side);
	if (err)
		return err;

	event->hooked = true;
	event->next_of_syscall = syscalls->events[side][nr];
	/* The hook may be running already. */
	smp_store_release(&syscalls->events[side][nr], event);
	return 0;
}

void cct_syscalls_detach(struct cct_syscalls *syscalls)
{
	unsigned int side;

	if (!syscalls->events[CCT_SYSCALL_ENTER] && !syscalls->events[CCT_SYSCALL_EXIT])
		return;
	for (side = 0; side < CCT_NR_SYSCALL_SIDES; side++)
		if (syscalls->events[side])
			tracepoint_probe_unregister(hooks[side].tracepoint, hooks[side].function,
						    syscalls);
	tracepoint_synchronize_unregister();
	for (side = 0; side < CCT_NR_SYSCALL_SIDES; side++) {
		kfree(syscalls->events[side]);
		syscalls->events[side] = NULL;
	}
}

void __init cct_syscalls_init(void)
{
	struct syscall_metadata ***table = (void *)cct_find_symbol("syscalls_metadata");
	unsigned int side;

	check_trace_callback_type_sys_enter(on_enter);
	check_trace_callback_type_sys_exit(on_exit);

	metadata = table ? *table : NULL;
	for (side = 0; side < CCT_NR_SYSCALL_SIDES; side++)
		hooks[side].tracepoint = cct_find_tracepoint(hooks[side].name);
}
