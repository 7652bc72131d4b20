// SPDX-License-Identifier: GPL-2.0-only
/* Each parameter holds the writer in a state that is otherwise rare or brief. */
#include <linux/irq_work.h>
#include <linux/irqflags.h>
#include <linux/kprobes.h>
#include <linux/mmap_lock.h>
#include <linux/module.h>
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>
#include <linux/smp.h>
#include <asm/unwind.h>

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

static unsigned long interrupt_frame;

static void note_frame(struct irq_work *work)
{
	interrupt_frame = (unsigned long)__builtin_frame_address(0);
}

/* Puts the frame pointer right, or the kernel's own unwinder might come upon it, and warn. */
static FRAME void fire_once(struct irq_work *work)
{
	struct pt_regs *regs = NULL;
	struct unwind_state state;

	test_fire(1);
	unwind_start(&state, current, NULL, NULL);
	while (!regs && unwind_next_frame(&state))
		regs = unwind_get_entry_regs(&state, &(bool){ false });
	if (regs)
		regs->bp = regs->di;
}

/* Untraced, since the assembly turns interrupts on again behind lockdep's back. */
static void interrupt_with(unsigned long bp, void (*handler)(struct irq_work *))
{
	struct irq_work work = IRQ_WORK_INIT_HARD(handler);

	raw_local_irq_disable();
	irq_work_queue(&work);
	test_interrupt_astray(bp);
	while (irq_work_is_busy(&work))
		cpu_relax();
}

/*
 * The tracepoint fires in an interrupt of code whose frame pointer is "below" its
 * stack pointer, on the "interrupt" stack, or leads straight to the "user" registers.
 */
static int mislead(const char *text, const struct kernel_param *parameter)
{
	unsigned long bp = (unsigned long)__builtin_frame_address(0);
	int round;

	preempt_disable();
	interrupt_with(bp, note_frame);
	if (sysfs_streq(text, "below"))
		bp -= PAGE_SIZE;
	else if (sysfs_streq(text, "interrupt"))
		bp = interrupt_frame;
	else
		bp = (unsigned long)task_pt_regs(current) | 1;
	for (round = 0; round < 20; round++)
		interrupt_with(bp, fire_once);
	preempt_enable();
	return 0;
}
module_param_call(mislead, mislead, NULL, NULL, 0200);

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
