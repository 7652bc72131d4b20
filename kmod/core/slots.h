/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A set of non-zero words, for any context: it takes no lock and allocates
 * nothing. Each member has a slot number, which can index an array of values.
 *
 * A key lives in one of two buckets, each a cache line. A search reads both to
 * their ends, so a removal needs no tombstone. Callers that add one key at the
 * same time may get a slot each.
 */
#ifndef CCTRACE_CORE_SLOTS_H
#define CCTRACE_CORE_SLOTS_H

#include <linux/atomic.h>
#include <linux/hash.h>
#include <linux/slab.h>

#define CCT_BUCKET_SLOTS	8

struct cct_slots {
	unsigned long *keys;
	unsigned int nr;
};

/*
 * Makes room for @members, a power of two. The buckets are then half full, and
 * since a key takes the emptier of its two, it is all but certain to find room.
 */
static inline int cct_slots_init(struct cct_slots *slots, unsigned int members)
{
	slots->keys = kvcalloc(2 * members, sizeof(*slots->keys), GFP_KERNEL);
	slots->nr = slots->keys ? 2 * members : 0;
	return slots->keys ? 0 : -ENOMEM;
}

static inline void cct_slots_free(struct cct_slots *slots)
{
	kvfree(slots->keys);
}

/* The first slot of one of the two buckets of @key. */
static inline unsigned int __cct_bucket(const struct cct_slots *slots, unsigned long key,
					unsigned int choice)
{
	u64 hash = key * GOLDEN_RATIO_64;

	if (choice)
		hash = (hash ^ hash >> 32) * GOLDEN_RATIO_64;
	return ((hash >> 32) * slots->nr >> 32) & -CCT_BUCKET_SLOTS;
}

/* Returns the slot of @key, or -1. */
static inline int cct_slots_find(const struct cct_slots *slots, unsigned long key)
{
	unsigned int choice, i;

	for (choice = 0; choice < 2; choice++) {
		const unsigned int first = __cct_bucket(slots, key, choice);
		const unsigned long *bucket = slots->keys + first;

#pragma GCC unroll 8
		for (i = 0; i < CCT_BUCKET_SLOTS; i++)
			if (READ_ONCE(bucket[i]) == key)
				return first + i;
	}
	return -1;
}

/* A free slot, in the emptier bucket unless the very first is free; or -1. */
static inline int __cct_slots_vacancy(const struct cct_slots *slots, unsigned long key)
{
	unsigned int choice, first, i, room, most = 0;
	int best = -1, vacant;

	first = __cct_bucket(slots, key, 0);
	if (!READ_ONCE(slots->keys[first]))
		return first;

	for (choice = 0; choice < 2; choice++) {
		first = __cct_bucket(slots, key, choice);
		room = 0;
		vacant = -1;
		for (i = first; i < first + CCT_BUCKET_SLOTS; i++)
			if (!READ_ONCE(slots->keys[i]) && !room++)
				vacant = i;
		if (room > most) {
			most = room;
			best = vacant;
		}
	}
	return best;
}

/* Returns a slot for @key, which is not a member yet, or -1 if there is no room. */
static inline int cct_slots_add(struct cct_slots *slots, unsigned long key)
{
	unsigned long old;
	int slot, tries;

	for (tries = 0; tries < 2 * CCT_BUCKET_SLOTS; tries++) {
		slot = __cct_slots_vacancy(slots, key);
		if (slot < 0)
			break;
		old = cmpxchg(&slots->keys[slot], 0, key);
		if (!old || old == key)
			return slot;
	}
	return -1;
}

/* Empties @slot and returns its key. Stores to its value come first. */
static inline unsigned long cct_slots_remove(struct cct_slots *slots, int slot)
{
	return xchg(&slots->keys[slot], 0);
}

/*
 * For values that other CPUs may want while they change. A locked slot hides its
 * key, so nobody ever waits for one. Keys in such a set are not this:
 */
#define CCT_SLOT_LOCKED		ULONG_MAX

static inline bool cct_slots_lock(struct cct_slots *slots, int slot, unsigned long key)
{
	return cmpxchg(&slots->keys[slot], key, CCT_SLOT_LOCKED) == key;
}

/* Locks and returns an empty slot in which @key can be found; or returns -1. */
static inline int cct_slots_lock_vacancy(struct cct_slots *slots, unsigned long key)
{
	int slot, tries;

	for (tries = 0; tries < 2 * CCT_BUCKET_SLOTS; tries++) {
		slot = __cct_slots_vacancy(slots, key);
		if (slot < 0 || cct_slots_lock(slots, slot, 0))
			return slot;
	}
	return -1;
}

/* A @key of 0 empties the slot. */
static inline void cct_slots_unlock(struct cct_slots *slots, int slot, unsigned long key)
{
	/* Whoever sees the key sees its value. */
	smp_store_release(&slots->keys[slot], key);
}

/* The key in @slot; or 0 if it is empty or locked. */
static inline unsigned long cct_slots_peek(const struct cct_slots *slots, int slot)
{
	/* Pairs with cct_slots_unlock(). */
	unsigned long key = smp_load_acquire(&slots->keys[slot]);

	return key == CCT_SLOT_LOCKED ? 0 : key;
}

#endif /* CCTRACE_CORE_SLOTS_H */
