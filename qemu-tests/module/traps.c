// SPDX-License-Identifier: GPL-2.0-only
/* Each parameter holds the writer in a state that is otherwise rare or brief. */
#include <linux/kprobes.h>
#include <linux/mmap_lock.h>
#include <linux/module.h>
#include <linux/sched/signal.h>
#include <linux/smp.h>

#include "test.h"

static void await_signal(void)
{
	while (!signal_pending(current))
		schedule_timeout_interruptible(MAX_SCHEDULE_TIMEOUT);
}

/* The writer's memory map stays locked until a signal comes. */
static int hold_mmap_lock(const char *text, const struct kernel_param *parameter)
{
	mmap_write_lock(current->mm);
	await_signal();
	mmap_write_unlock(current->mm);
	return 0;
}
module_param_call(hold_mmap_lock, hold_mmap_lock, NULL, NULL, 0200);

static void wake(void *task)
{
	wake_up_process(task);
}

/* The writer is woken before it has left its CPU, and then sleeps until a signal comes. */
static int wake_early(const char *text, const struct kernel_param *parameter)
{
	preempt_disable();
	set_current_state(TASK_INTERRUPTIBLE);
	smp_call_function(wake, current, true);
	preempt_enable();
	await_signal();
	return 0;
}
module_param_call(wake_early, wake_early, NULL, NULL, 0200);

static int drop_work(struct kprobe *probe, struct pt_regs *regs)
{
	if (!strcmp(current->comm, "cctrace-check"))
		current->task_works = NULL;
	return 0;
}

static struct kprobe work_probe = { .symbol_name = "task_work_run", .pre_handler = drop_work };

/* From now on, the kernel seems not to run what cctrace puts on a list as it loads. */
static int lose_task_work(const char *text, const struct kernel_param *parameter)
{
	return register_kprobe(&work_probe);
}
module_param_call(lose_task_work, lose_task_work, NULL, NULL, 0200);

void test_traps_stop(void)
{
	if (work_probe.addr)
		unregister_kprobe(&work_probe);
}
