// SPDX-License-Identifier: GPL-2.0-only
#include <linux/vmalloc.h>

#include "session.h"
#include "unwind/kernel_walk.h"

DEFINE_PER_CPU(bool, cct_guard_held);

static void do_nothing(struct irq_work *work)
{
}

int cct_cpus_alloc(struct cct_session *session)
{
	u32 max_stack = session->config.max_stack;
	size_t nr_frames = min_t(u32, max_stack, CCT_MAX_KERNEL_FRAMES) + max_stack;
	unsigned int i;

	/* The OOM killer is no way to learn that the rings are too large. */
	if ((u64)session->config.ring_bytes / PAGE_SIZE * num_present_cpus() >
	    si_mem_available() / 2)
		return -ENOMEM;

	for_each_present_cpu(i) {
		struct cct_cpu *cpu = per_cpu_ptr(session->cpus, i);

		cpu->session = session;
		cpu->interrupt = IRQ_WORK_INIT_HARD(do_nothing);
		cpu->scratch = vzalloc_node(struct_size(cpu->scratch, frames, nr_frames),
					    cpu_to_node(i));
		if (!cpu->scratch ||
		    cct_ring_alloc(&cpu->ring, session->config.ring_bytes, &session->wake_reader))
			return -ENOMEM;
	}
	return 0;
}

void cct_cpus_free(struct cct_session *session)
{
	unsigned int i;

	for_each_possible_cpu(i) {
		struct cct_cpu *cpu = per_cpu_ptr(session->cpus, i);

		if (cpu->session)
			irq_work_sync(&cpu->interrupt);
		cct_ring_free(&cpu->ring);
		vfree(cpu->scratch);
	}
	free_percpu(session->cpus);
}

void cct_cpus_sum(struct cct_session *session, u64 counters[CCTRACE_NR_COUNTERS])
{
	unsigned int cpu, i;

	memset(counters, 0, CCTRACE_NR_COUNTERS * sizeof(*counters));
	for_each_possible_cpu(cpu)
		for (i = 0; i < CCTRACE_NR_COUNTERS; i++)
			counters[i] += READ_ONCE(per_cpu_ptr(session->cpus, cpu)->count[i]);
}
