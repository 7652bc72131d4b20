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
		void *pages = vmalloc_user(PAGE_SIZE + size);

		if (!pages) {
			cct_rings_free(rings);
			return NULL;
		}
		*per_cpu_ptr(rings, cpu) = (struct cct_ring) {
			.shared = pages,
			.data = pages + PAGE_SIZE,
			.size = size,
			.wake = &core->wake_reader,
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

bool cct_rings_are_ready(struct cct_ring __percpu *rings)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		const struct cct_ring *ring = per_cpu_ptr(rings, cpu);

		if (ring->shared && READ_ONCE(ring->head) - READ_ONCE(ring->shared->tail) >=
				    ring->size / CCT_RING_MARKS)
			return true;
	}
	return false;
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
