// SPDX-License-Identifier: GPL-2.0-only
#include <linux/vmalloc.h>

#include "sample/ring.h"

int cct_ring_alloc(struct cct_ring *ring, u32 size, struct irq_work *wake)
{
	ring->shared = vmalloc_user(PAGE_SIZE + size);
	if (!ring->shared)
		return -ENOMEM;
	ring->data = (void *)ring->shared + PAGE_SIZE;
	ring->size = size;
	ring->wake = wake;
	return 0;
}

void cct_ring_free(struct cct_ring *ring)
{
	vfree(ring->shared);
}

bool cct_ring_is_ready(const struct cct_ring *ring)
{
	return ring->shared && READ_ONCE(ring->head) - READ_ONCE(ring->shared->tail) >=
			       ring->size / CCT_RING_MARKS;
}

/* Pads the ring to its end, for a record of @size bytes that could fit after that. */
bool cct_ring_wrap(struct cct_ring *ring, u32 size)
{
	u32 offset = ring->head & (ring->size - 1), rest = ring->size - offset;
	struct cctrace_record *padding = ring->data + offset;

	if (size > ring->size || !cct_ring_has_room(ring, rest))
		return false;
	*padding = (struct cctrace_record) { .size = rest, .type = CCTRACE_RECORD_PADDING };
	cct_ring_commit(ring, rest);
	return true;
}
