// SPDX-License-Identifier: GPL-2.0-only
/*
 * An emulated guest has no PMU, so this stands in for one. Writing N to the
 * parameter has each CPU's timer send NMIs to the others, N units apart, and
 * each NMI overflows the "cycles" counters of the CPU that it lands on.
 */
#include <linux/hrtimer.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/uaccess.h>
#include <asm/apic.h>
#include <asm/nmi.h>

#include "test.h"

#define UNIT_NS		(1300 * NSEC_PER_USEC)

static DEFINE_PER_CPU(struct perf_event *, counter);
static DEFINE_PER_CPU(struct hrtimer, timer);
static u64 interval_ns;
static bool running;

static bool nest;
module_param(nest, bool, 0200);

/* The return from a fault lets NMIs in again, as it does after a walk has missed a page. */
static void nest_every_other_time(void)
{
	static DEFINE_PER_CPU(unsigned int, turn);
	char byte;

	if (this_cpu_inc_return(turn) % 2) {
		copy_from_kernel_nofault(&byte, (void *)VMALLOC_END, sizeof(byte));
		apic->send_IPI(smp_processor_id(), NMI_VECTOR);
	}
}

static int on_nmi(unsigned int type, struct pt_regs *regs)
{
	struct perf_event *event = this_cpu_read(counter);
	struct perf_sample_data data;

	if (READ_ONCE(nest))
		nest_every_other_time();
	if (event) {
		perf_sample_data_init(&data, 0, 1);
		event->overflow_handler(event, &data, regs);
	}
	return NMI_HANDLED;
}

static enum hrtimer_restart send_nmis(struct hrtimer *self)
{
	apic->send_IPI_allbutself(NMI_VECTOR);
	hrtimer_forward_now(self, interval_ns);
	return HRTIMER_RESTART;
}

static void start_timer(void *unused)
{
	struct hrtimer *own = this_cpu_ptr(&timer);

#ifdef HAVE_HRTIMER_SETUP
	hrtimer_setup(own, send_nmis, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
#else
	hrtimer_init(own, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
	own->function = send_nmis;
#endif
	/* Out of step, or each NMI would land in the other's timer. */
	hrtimer_start(own, interval_ns * (2 + smp_processor_id()) / 2, HRTIMER_MODE_REL_PINNED_HARD);
}

/* As on a hybrid processor, only the first CPU has cache-misses; and none has branches. */
static int init_counter(struct perf_event *event)
{
	if (event->attr.config == PERF_COUNT_HW_BRANCH_INSTRUCTIONS ||
	    (event->attr.config == PERF_COUNT_HW_CACHE_MISSES && event->cpu))
		return -ENOENT;
	return event->attr.type == PERF_TYPE_HARDWARE ? 0 : -ENOENT;
}

/* There is room for one. */
static int add_counter(struct perf_event *event, int flags)
{
	return this_cpu_cmpxchg(counter, NULL, event) ? -EBUSY : 0;
}

static void remove_counter(struct perf_event *event, int flags)
{
	this_cpu_write(counter, NULL);
}

static void ignore_change(struct perf_event *event, int flags)
{
}

static void ignore_read(struct perf_event *event)
{
}

static struct pmu pmu = {
	.module		= THIS_MODULE,
	.task_ctx_nr	= perf_invalid_context,
	.event_init	= init_counter,
	.add		= add_counter,
	.del		= remove_counter,
	.start		= ignore_change,
	.stop		= ignore_change,
	.read		= ignore_read,
};

static int start(const char *text, const struct kernel_param *parameter)
{
	u16 units;
	int err;

	if (running)
		return -EBUSY;
	if (kstrtou16(text, 0, &units) || !units)
		return -EINVAL;
	interval_ns = (u64)units * UNIT_NS;
	/* Where there is a real PMU, that one sends the NMIs. */
	if (perf_pmu_register(&pmu, "cpu", PERF_TYPE_RAW))
		return 0;
	err = register_nmi_handler(NMI_LOCAL, on_nmi, 0, KBUILD_MODNAME);
	if (err) {
		perf_pmu_unregister(&pmu);
		return err;
	}
	on_each_cpu(start_timer, NULL, true);
	running = true;
	return 0;
}
module_param_call(nmi, start, NULL, NULL, 0200);

void test_nmi_stop(void)
{
	unsigned int cpu;

	if (!running)
		return;
	for_each_online_cpu(cpu)
		hrtimer_cancel(per_cpu_ptr(&timer, cpu));
	/* The last NMIs must find their handler. */
	kick_all_cpus_sync();
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
	perf_pmu_unregister(&pmu);
}
