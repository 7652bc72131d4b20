// SPDX-License-Identifier: GPL-2.0-only
/* Each parameter holds the writer in a state that is otherwise rare or brief. */
#include <linux/irqflags.h>
#include <linux/mmap_lock.h>
#include <linux/module.h>
#include <linux/sched/signal.h>
#include <linux/smp.h>

#include "test.h"

#define ROUNDS		100
#define SPINS		2000000
#define OFF_THE_STACK	(4 * THREAD_SIZE)

/* "sp" or "bp" points at no stack, as it does in a context switch. Only NMIs can see that. */
static int go_astray(const char *text, const struct kernel_param *parameter)
{
	bool sp = sysfs_streq(text, "sp");
	int round;

	for (round = 0; round < ROUNDS; round++) {
		local_irq_disable();
		test_spin_astray(sp ? OFF_THE_STACK : 0, sp ? 0 : OFF_THE_STACK, SPINS);
		local_irq_enable();
		cond_resched();
	}
	return 0;
}
module_param_call(astray, go_astray, NULL, NULL, 0200);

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
