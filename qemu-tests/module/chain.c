// SPDX-License-Identifier: GPL-2.0-only
/* A tracepoint under known frames. Writing N to a parameter fires it N times in that context. */
#include <linux/irq_work.h>
#include <linux/module.h>
#include <linux/workqueue.h>

#include "events.h"
#include "test.h"

static int times;

static FRAME void test_inner(int serial)
{
	trace_known_chain(serial);
	barrier();
}

static FRAME void test_middle(int serial)
{
	test_inner(serial);
	barrier();
}

static FRAME void test_outer(int serial)
{
	test_middle(serial);
	barrier();
}

FRAME void test_fire(int count)
{
	int serial;

	for (serial = 0; serial < count; serial++)
		test_outer(serial);
}
EXPORT_SYMBOL_GPL(test_fire);

static FRAME void fire_in_worker(struct work_struct *work)
{
	test_fire(times);
	barrier();
}
static DECLARE_WORK(work, fire_in_worker);

static FRAME void fire_in_interrupt(struct irq_work *work)
{
	test_fire(times);
	barrier();
}

static FRAME void await_interrupt(void)
{
	struct irq_work interrupt = IRQ_WORK_INIT_HARD(fire_in_interrupt);

	irq_work_queue(&interrupt);
	while (irq_work_is_busy(&interrupt))
		cpu_relax();
}

static FRAME void test_call_odd_frames(int count)
{
	while (count--) {
		test_leaf(count);
		test_late_frame(1);
		test_tail_call(count);
	}
}

static int fire_on_write(const char *text, const struct kernel_param *parameter)
{
	int err = kstrtoint(text, 0, &times);

	if (err)
		return err;
	if (!strcmp(parameter->name, "in_worker")) {
		schedule_work(&work);
		flush_work(&work);
	} else if (!strcmp(parameter->name, "in_interrupt")) {
		await_interrupt();
	} else if (!strcmp(parameter->name, "in_opaque_code")) {
		test_fire_opaquely(times);
	} else if (!strcmp(parameter->name, "in_odd_frames")) {
		test_call_odd_frames(times);
	} else {
		test_fire(times);
	}
	return 0;
}

module_param_call(in_task, fire_on_write, NULL, NULL, 0200);
module_param_call(in_worker, fire_on_write, NULL, NULL, 0200);
module_param_call(in_interrupt, fire_on_write, NULL, NULL, 0200);
module_param_call(in_odd_frames, fire_on_write, NULL, NULL, 0200);
module_param_call(in_opaque_code, fire_on_write, NULL, NULL, 0200);

static int __init test_init(void)
{
	return 0;
}
module_init(test_init);

static void __exit test_exit(void)
{
	if (IS_ENABLED(CONFIG_X86))
		test_nmi_stop();
	test_spans_stop();
	test_traps_stop();
}
module_exit(test_exit);

MODULE_DESCRIPTION("Known kernel chains and NMIs, for testing cctrace");
MODULE_LICENSE("GPL");
