// SPDX-License-Identifier: GPL-2.0-only
#include <linux/mm.h>
#include <linux/vmalloc.h>

#include "ring/ring.h"

struct cct_ring __percpu *cct_rings_alloc(struct cct_core *core)
{
	u32 size = core->config.ring_bytes;
	struct cct_ring __percpu *rings;
	unsigned int cpu;

	/* The OOM killer is no way to learn that the rings are too large. */
	if ((u64)size / PAGE_SIZE * num_present_cpus() > si_mem_available() / 2)
		return NULL;
	rings = alloc_percpu(struct cct_ring);
	if (!rings)
		return NULL;

	for_each_present_cpu(cpu) {
		void *pages = vzalloc_node(PAGE_SIZE + size, cpu_to_node(cpu));

		if (!pages) {
			cct_rings_free(rings);
			return NULL;
		}
		*per_cpu_ptr(rings, cpu) = (struct cct_ring) {
			.shared = pages,
			.data = pages + PAGE_SIZE,
			.size = size,
			.core = core,
		};
	}
	return rings;
}

void cct_rings_free(struct cct_ring __percpu *rings)
{
	unsigned int cpu;

	if (!rings)
		return;
	for_each_possible_cpu(cpu)
		vfree(per_cpu_ptr(rings, cpu)->shared);
	free_percpu(rings);
}

int cct_ring_mmap(const struct cct_ring *ring, struct vm_area_struct *vma)
{
	unsigned long offset;
	int err = 0;

	for (offset = 0; !err && offset < PAGE_SIZE + ring->size; offset += PAGE_SIZE)
		err = vm_insert_page(vma, vma->vm_start + offset,
				     vmalloc_to_page((void *)ring->shared + offset));
	return err;
}

/* Looks only at rings that have passed a mark: the heads of the others are their CPUs' to keep. */
bool cct_rings_are_ready(struct cct_core *core, struct cct_ring __percpu *rings)
{
	unsigned int cpu;

	for_each_cpu(cpu, &core->filling) {
		const struct cct_ring *ring = per_cpu_ptr(rings, cpu);

		cpumask_clear_cpu(cpu, &core->filling);
		/* Either we see a newer head, or its writer sets the bit again. */
		smp_mb__after_atomic();
		if (READ_ONCE(ring->head) - READ_ONCE(ring->shared->tail) >=
		    ring->size / CCT_RING_MARKS) {
			cpumask_set_cpu(cpu, &core->filling);
			return true;
		}
	}
	return false;
}

void cct_ring_wake_reader(struct cct_ring *ring)
{
	/* Pairs with cct_rings_are_ready(). */
	smp_mb__before_atomic();
	cpumask_set_cpu(smp_processor_id(), &ring->core->filling);
	irq_work_queue(&ring->core->wake_reader);
}

/* Pads the ring to its end, for a record of @size bytes that could fit after that. */
bool cct_ring_wrap(struct cct_ring *ring, u32 size)
{
	u32 offset = ring->head & (ring->size - 1), rest = ring->size - offset;
	struct cctrace_record *padding = ring->data + offset;

	/* An absent CPU's ring has a size of zero. */
	if (size > ring->size || !cct_ring_has_room(ring, rest))
		return false;
	*padding = (struct cctrace_record) { .size = rest, .type = CCTRACE_RECORD_PADDING };
	cct_ring_advance(ring, rest);
	return true;
}
