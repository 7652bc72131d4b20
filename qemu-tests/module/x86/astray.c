// SPDX-License-Identifier: GPL-2.0-only
/* Interrupts of code whose stack pointer or frame pointer leads nowhere. */
#include <linux/irq_work.h>
#include <linux/irqflags.h>
#include <linux/module.h>
#include <linux/sched/task_stack.h>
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

static struct pt_regs *interrupted_regs(void)
{
	struct pt_regs *regs = NULL;
	struct unwind_state state;

	unwind_start(&state, current, NULL, NULL);
	while (!regs && unwind_next_frame(&state))
		regs = unwind_get_entry_regs(&state, &(bool){ false });
	return regs;
}

/* Puts the frame pointer right, or the kernel's own unwinder might come upon it, and warn. */
static FRAME void fire_once(struct irq_work *work)
{
	struct pt_regs *regs;

	test_fire(1);
	regs = interrupted_regs();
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

/* Entry code points the frame pointer one byte into the registers that it has saved. */
static FRAME void spin_like_entry_code(struct irq_work *work)
{
	test_spin_astray(0, (void *)interrupted_regs() + 1 - __builtin_frame_address(0), SPINS);
	barrier();
}

static int enter_slowly(const char *text, const struct kernel_param *parameter)
{
	int round;

	for (round = 0; round < ROUNDS; round++) {
		preempt_disable();
		interrupt_with((unsigned long)__builtin_frame_address(0), spin_like_entry_code);
		preempt_enable();
	}
	return 0;
}
module_param_call(enter_slowly, enter_slowly, NULL, NULL, 0200);
