// SPDX-License-Identifier: GPL-2.0-only
#include <linux/interrupt.h>
#include <linux/mm.h>
#include <linux/tracepoint.h>
#include <trace/events/irq.h>
#include <trace/events/mmap.h>
#include <trace/events/sched.h>

#include "compat/symbols.h"
#include "events/hooks.h"

static unsigned long perf_event_mmap_address __ro_after_init;
static unsigned long copy_vma_address __ro_after_init;

/* With @inherits, @task is a new child of current. */
static void update_map(struct cct_hooks *hooks, struct task_struct *task, bool inherits)
{
	struct cct_map *parent;
	unsigned long flags;

	if (!cct_guard_enter(&flags))
		return;
	if (cct_phase(hooks->core) != CCT_STOPPED && cct_is_traced(hooks->targets, task)) {
		parent = inherits ? cct_map_of(hooks->maps, current->mm) : NULL;
		cct_defer_update(hooks->requests, task, parent);
		/* Or each of its children would read the same changes again. */
		if (parent && READ_ONCE(parent->nr_logged))
			cct_defer_update(hooks->requests, current, NULL);
	}
	cct_guard_leave(flags);
}

static void on_fork(void *data, struct task_struct *parent, struct task_struct *child)
{
	struct cct_hooks *hooks = data;

	cct_targets_note_fork(hooks->targets, parent, child);
	if (child->mm && child->mm != parent->mm)
		update_map(hooks, child, true);
}

static void on_exec(void *data, struct task_struct *task, pid_t old_pid,
		    struct linux_binprm *binprm)
{
	struct cct_hooks *hooks = data;

	cct_targets_note_exec(hooks->targets, task, old_pid);
	update_map(hooks, task, false);
	cct_offcpu_note_exec(hooks->offcpu);
}

static void on_task_free(void *data, struct task_struct *task)
{
	struct cct_hooks *hooks = data;

	cct_requests_forget(hooks->requests, task);
}

static void on_exit_mmap(void *data, struct mm_struct *mm)
{
	struct cct_hooks *hooks = data;

	cct_map_forget(hooks->maps, mm);
}

/*
 * perf_event_mmap(vma) follows mmap() and mprotect(). copy_vma(&vma, address,
 * length, ...) precedes a move by mremap().
 */
static void on_mapping(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
		       struct ftrace_regs *regs)
{
	struct vm_area_struct *vma = (void *)cct_argument(regs, 0);
	struct cct_hooks *hooks = ops->private;
	struct cct_interval changed;
	struct cct_map *map;
	bool due;

	if (unlikely(current->pid == hooks->tester))
		WRITE_ONCE(hooks->own_mappings, hooks->own_mappings + 1);
	if (ip - copy_vma_address < CCT_FTRACE_CALL_WITHIN) {
		vma = *(struct vm_area_struct **)vma;
		changed.start = cct_argument(regs, 1);
		changed.end = changed.start + cct_argument(regs, 2);
	} else {
		changed = (struct cct_interval) { vma->vm_start, vma->vm_end };
	}

	rcu_read_lock();
	map = cct_map_of(hooks->maps, vma->vm_mm);
	due = map ? cct_map_note_change(map, vma, changed) : vma->vm_flags & VM_EXEC;
	rcu_read_unlock();
	if (due && vma->vm_mm == current->mm && !current->in_execve)
		update_map(hooks, current, false);
}

/* A probe with an @offcpu_flag is attached only to sessions that have it. */
static struct probe {
	const char *name;
	void *function;
	u32 offcpu_flag;
	struct tracepoint *tracepoint;
} probes[] __ro_after_init = {
	{ "exit_mmap", on_exit_mmap },
	{ "sched_process_free", on_task_free },
	{ "sched_process_fork", on_fork },
	{ "sched_process_exec", on_exec },
	{ "sched_switch", cct_offcpu_on_switch, CCTRACE_F_OFF_CPU },
	{ "sched_waking", cct_offcpu_on_waking, CCTRACE_F_OFF_CPU },
	{ "softirq_entry", cct_offcpu_on_softirq_entry, CCTRACE_F_WAKERS },
	{ "softirq_raise", cct_offcpu_on_softirq_raise, CCTRACE_F_WAKERS },
};

static void *data_for(struct cct_hooks *hooks, const struct probe *probe)
{
	return probe->offcpu_flag ? (void *)hooks->offcpu : hooks;
}

/*
 * Not kprobes: kernel.ftrace_enabled and kprobes/enabled would silence those,
 * and maps would go stale unnoticed. Nothing can turn off a permanent ftrace hook.
 */
static int attach_mappings(struct cct_hooks *hooks)
{
	struct ftrace_ops *ops = &hooks->mappings;
	int err;

	hooks->tester = current->pid;
	ops->func = on_mapping;
	ops->private = hooks;
	ops->flags = CCT_FTRACE_FLAGS | FTRACE_OPS_FL_PERMANENT;

	err = ftrace_set_filter_ip(ops, perf_event_mmap_address, 0, 0) ?:
	      ftrace_set_filter_ip(ops, copy_vma_address, 0, 0) ?:
	      register_ftrace_function(ops);
	if (err)
		ftrace_free_filter(ops);
	hooks->mappings_attached = !err;
	return err;
}

int cct_hooks_attach(struct cct_hooks *hooks)
{
	unsigned int i;
	int err;

	for (i = 0; i < ARRAY_SIZE(probes); i++) {
		if (probes[i].offcpu_flag && !cct_has_flag(hooks->core, probes[i].offcpu_flag))
			continue;
		err = tracepoint_probe_register(probes[i].tracepoint, probes[i].function,
						data_for(hooks, &probes[i]));
		if (err)
			return err;
		__set_bit(i, &hooks->tracepoints);
	}
	return attach_mappings(hooks);
}

void cct_hooks_detach(struct cct_hooks *hooks)
{
	unsigned int i;

	for_each_set_bit(i, &hooks->tracepoints, ARRAY_SIZE(probes))
		tracepoint_probe_unregister(probes[i].tracepoint, probes[i].function,
					    data_for(hooks, &probes[i]));
	if (hooks->mappings_attached) {
		unregister_ftrace_function(&hooks->mappings);
		ftrace_free_filter(&hooks->mappings);
	}
	tracepoint_synchronize_unregister();
}

int __init cct_hooks_init(void)
{
	unsigned int i;

	check_trace_callback_type_exit_mmap(on_exit_mmap);
	check_trace_callback_type_sched_process_free(on_task_free);
	check_trace_callback_type_sched_process_fork(on_fork);
	check_trace_callback_type_sched_process_exec(on_exec);
	check_trace_callback_type_sched_switch(cct_offcpu_on_switch);
	check_trace_callback_type_sched_waking(cct_offcpu_on_waking);
	check_trace_callback_type_softirq_entry(cct_offcpu_on_softirq_entry);
	check_trace_callback_type_softirq_raise(cct_offcpu_on_softirq_raise);

	for (i = 0; i < ARRAY_SIZE(probes); i++) {
		probes[i].tracepoint = cct_find_tracepoint(probes[i].name);
		if (!probes[i].tracepoint) {
			pr_err("this kernel has no %s tracepoint\n", probes[i].name);
			return -ENOENT;
		}
	}

	perf_event_mmap_address = cct_require_symbol("perf_event_mmap");
	copy_vma_address = cct_require_symbol("copy_vma");
	return perf_event_mmap_address && copy_vma_address ? 0 : -ENOENT;
}
