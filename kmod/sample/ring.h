/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * One CPU's ring. Its only writer is whoever holds that CPU's guard. User space
 * can write to all of it, so nothing is ever read back but the tail.
 */
#ifndef CCTRACE_SAMPLE_RING_H
#define CCTRACE_SAMPLE_RING_H

#include <linux/irq_work.h>
#include <uapi/cctrace.h>

/* Readers are woken each time the head passes one of this many marks. */
#define CCT_RING_MARKS	8

struct cct_ring {
	struct cctrace_ring *shared;
	void *data;
	u64 head;
	u32 size;
	struct irq_work *wake;
};

int cct_ring_alloc(struct cct_ring *ring, u32 size, struct irq_work *wake);
void cct_ring_free(struct cct_ring *ring);
bool cct_ring_is_ready(const struct cct_ring *ring);
bool cct_ring_wrap(struct cct_ring *ring, u32 size);

/* A tail that makes no sense makes the ring full. */
static inline bool cct_ring_has_room(const struct cct_ring *ring, u32 size)
{
	/* The reader has finished with everything before its tail. */
	u64 used = ring->head - smp_load_acquire(&ring->shared->tail);

	return used <= ring->size && size <= ring->size - used;
}

/* Starts a record of @size bytes, a multiple of 8. Returns NULL if it does not fit. */
static inline void *cct_ring_reserve(struct cct_ring *ring, u16 type, u16 flags, u32 size)
{
	u32 offset = ring->head & (ring->size - 1);
	struct cctrace_record *record;

	if (unlikely(size > ring->size - offset)) {
		if (!cct_ring_wrap(ring, size))
			return NULL;
		offset = 0;
	}
	if (!cct_ring_has_room(ring, size))
		return NULL;

	record = ring->data + offset;
	*record = (struct cctrace_record) { .size = size, .type = type, .flags = flags };
	return record;
}

static inline void cct_ring_commit(struct cct_ring *ring, u32 size)
{
	u64 old = ring->head;

	ring->head += size;
	/* Pairs with the reader's acquire of the head. */
	smp_store_release(&ring->shared->head, ring->head);
	if (unlikely((old ^ ring->head) >= ring->size / CCT_RING_MARKS))
		irq_work_queue(ring->wake);
}

#endif /* CCTRACE_SAMPLE_RING_H */
