/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * One CPU's ring. Its only writer is whoever holds that CPU's guard. User space
 * can write to all of it, so nothing is ever read back but the tail.
 */
#ifndef CCTRACE_RING_RING_H
#define CCTRACE_RING_RING_H

#include "core/core.h"

/* Readers are woken each time the head passes one of this many marks. */
#define CCT_RING_MARKS	8

/* @shared is NULL if the CPU was absent when the session was configured. */
struct cct_ring {
	struct cctrace_ring *shared;
	void *data;
	u64 head;
	u32 size;
	struct cct_core *core;
};

struct cct_ring __percpu *cct_rings_alloc(struct cct_core *core);
void cct_rings_free(struct cct_ring __percpu *rings);
int cct_ring_mmap(const struct cct_ring *ring, struct vm_area_struct *vma);
bool cct_rings_are_ready(struct cct_core *core, struct cct_ring __percpu *rings);
void cct_ring_wake_reader(struct cct_ring *ring);
bool cct_ring_wrap(struct cct_ring *ring, u32 size);

/* A tail that makes no sense makes the ring full. */
static inline bool cct_ring_has_room(const struct cct_ring *ring, u32 size)
{
	/* The reader has finished with everything before its tail. */
	u64 used = ring->head - smp_load_acquire(&ring->shared->tail);

	return used <= ring->size && size <= ring->size - used;
}

/* A hint, for any context. */
static inline bool cct_ring_is_half_full(const struct cct_ring *ring)
{
	return ring->shared && READ_ONCE(ring->head) - READ_ONCE(ring->shared->tail) > ring->size / 2;
}

static inline void cct_ring_advance(struct cct_ring *ring, u32 size)
{
	u64 old = ring->head;

	ring->head += size;
	/* Pairs with the reader's acquire of the head. */
	smp_store_release(&ring->shared->head, ring->head);
	if (unlikely((old ^ ring->head) >= ring->size / CCT_RING_MARKS))
		cct_ring_wake_reader(ring);
}

/**
 * cct_ring_write() - write a record to this CPU's ring
 * @rings: the session's rings
 * @head: the record's structure, with its type and flags; this sets the size
 * @head_size: the size of that structure
 * @body: what follows it, such as frames
 * @body_size: in bytes
 * @tail: what follows @body. Zeroes then pad the record.
 * @tail_size: in bytes
 *
 * Context: Under the guard.
 * Return: whether there was room.
 */
static __always_inline bool cct_ring_write(struct cct_ring __percpu *rings,
					   struct cctrace_record *head, u32 head_size,
					   const void *body, u32 body_size,
					   const void *tail, u32 tail_size)
{
	u32 size = head_size + body_size + ALIGN(tail_size, sizeof(u64));
	struct cct_ring *ring = this_cpu_ptr(rings);
	u32 offset = ring->head & (ring->size - 1);
	void *to;

	cct_assert_guarded();
	if (unlikely(size > ring->size - offset)) {
		if (!cct_ring_wrap(ring, size))
			return false;
		offset = 0;
	}
	if (!cct_ring_has_room(ring, size))
		return false;

	to = ring->data + offset;
	head->size = size;
	unsafe_memcpy(to, head, head_size, "@head begins a larger structure");
	if (body_size)
		memcpy(to + head_size, body, body_size);
	if (tail_size) {
		*(u64 *)(to + size - sizeof(u64)) = 0;
		memcpy(to + head_size + body_size, tail, tail_size);
	}
	cct_ring_advance(ring, size);
	return true;
}

/* Writes a record that is only its structure. */
#define cct_ring_put(rings, structure) \
	cct_ring_write(rings, &(structure)->record, sizeof(*(structure)), NULL, 0, NULL, 0)

#endif /* CCTRACE_RING_RING_H */
